package clientlib

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// A Tx collects writes that take effect together or not at all. Its methods take the same
// options as the client's, and what they return is filled in by Commit. It is for one goroutine.
type Tx struct {
	client  *Client
	request request
	decode  []func(reply any)
	err     error
}

// Tx starts a transaction. Nothing is sent before Commit.
func (c *Client) Tx() *Tx { return &Tx{client: c, request: request{effect: once}} }

func (tx *Tx) add(e effect, decode func(reply any), options []Option, words ...any) {
	r := tx.client.newRequest(e, options, words...)
	tx.request.effect = max(tx.request.effect, e)
	tx.request.transaction = append(tx.request.transaction, r.words)
	tx.request.ownIDs = append(tx.request.ownIDs, r.ownIDs...)
	tx.decode = append(tx.decode, decode)
}

func (tx *Tx) addWrite(options []Option, words ...any) *Receipt {
	receipt := new(Receipt)
	tx.add(once, func(reply any) { *receipt, _ = asReceipt(reply, nil) }, options, words...)
	return receipt
}

// Create adds a [Client.Create].
func (tx *Tx) Create(domain, node, value string, options ...Option) *Receipt {
	return tx.addWrite(options, "PARK.CREATE", domain, node, value)
}

// Update adds a [Client.Update].
func (tx *Tx) Update(domain, node, value string, options ...Option) *Receipt {
	return tx.addWrite(options, "PARK.UPDATE", domain, node, value)
}

// Set adds a [Client.Set].
func (tx *Tx) Set(domain, node, value string, options ...Option) *Receipt {
	return tx.addWrite(options, "PARK.SET", domain, node, value)
}

// Delete adds a [Client.Delete]. An absent node is no error here, and gives the zero Node.
func (tx *Tx) Delete(domain, node string, options ...Option) *Node {
	removed := new(Node)
	tx.add(once, func(reply any) {
		r, _ := asRecord(reply, nil)
		*removed = decodeNode(r)
	}, options, "PARK.DEL", domain, node)
	return removed
}

// Check undoes the transaction unless the token holds the lock.
func (tx *Tx) Check(lock string, token int64) {
	tx.add(once, func(any) {}, nil, "PARK.CHECK", lock, token)
}

// Do adds any other command. As with [Client.Do], the transaction is then not sent again
// after a lost reply. A plain Redis command's error undoes nothing, and is only its own result.
func (tx *Tx) Do(words ...any) *redis.Cmd {
	cmd := redis.NewCmd(context.Background(), words...)
	tx.err = errors.Join(tx.err, checkStateless(cmd.Name()))
	tx.add(unrepeatable, func(reply any) {
		if err, failed := reply.(error); failed {
			cmd.SetErr(err)
		} else if cmd.SetVal(reply); reply == nil {
			cmd.SetErr(redis.Nil)
		}
	}, nil, words...)
	return cmd
}

// Commit runs the transaction. If a write fails, nothing is applied, and the error is both
// [ErrAborted] and that write's own. A Tx can be committed only once.
func (tx *Tx) Commit(ctx context.Context) error {
	if tx.err != nil || len(tx.decode) == 0 {
		return tx.err
	}
	tx.err = errors.New("park: Commit was already called on this transaction")
	replies, err := as[[]any](tx.client.call(ctx, &tx.request))
	if errors.Is(err, ErrAborted) && tx.request.inDoubt {
		return uncertain(err) // the server keeps no trace of an undone copy, so a late one could still pass
	}
	for i, reply := range replies {
		tx.decode[i](reply)
	}
	return err
}

// sendTransaction returns EXEC's reply, in which a command's error is an element.
func sendTransaction(ctx context.Context, rdb *redis.Client, commands [][]any) (any, error) {
	pipe := rdb.Pipeline()
	pipe.Do(ctx, "MULTI")
	for _, words := range commands {
		pipe.Do(ctx, words...)
	}
	exec := pipe.Do(ctx, "EXEC")
	if sent, err := pipe.Exec(ctx); err != nil {
		// A command refused as it was queued dooms the transaction, and says more than what
		// follows: EXEC's error or, if it was too large, a closed connection.
		for _, cmd := range sent {
			if refusal, ok := errors.AsType[*Error](fromRedis(cmd.Err())); ok {
				return nil, refusal
			}
		}
		return nil, err
	}
	replies, err := exec.Slice()
	for i, reply := range replies {
		if failure, failed := reply.(error); failed {
			replies[i] = fromRedis(failure)
		}
	}
	return replies, err
}
