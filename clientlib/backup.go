package clientlib

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// Backup writes a snapshot of all data, with every write that was acknowledged before the
// call. It needs an administrator. In gzip, the snapshot is a file for park restore.
// It tries other members only until the first byte has been written.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	ctx, cancel := within(ctx, c.life)
	defer cancel()
	for giveUp, failures := time.Now().Add(c.config.Timeout), 1; ; failures++ {
		l := c.link.Load()
		begun, err := c.backUpFrom(ctx, l, w)
		switch {
		case isAnswer(err):
			return err
		case ctx.Err() != nil:
			return contextError(ctx)
		case begun:
			return fmt.Errorf("park: the backup from %s broke off: %w", l.options.Addr, err)
		case time.Now().After(giveUp):
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		c.leave(l)
		c.pause(ctx, failures)
	}
}

// backUpFrom has go-redis only log in: it cannot read many replies to one command.
func (c *Client) backUpFrom(ctx context.Context, l *link, w io.Writer) (begun bool, err error) {
	cn, err := l.dial(ctx, c.config.Silence)
	if err != nil {
		return false, err
	}
	defer cn.close()
	if _, _, _, err := cn.exchange(ctx, &request{words: []any{"PING"}}, c.config.Silence); err != nil {
		return false, err
	}
	cn.detach() // a backup cannot be resumed, so it stays here even if other calls move on
	defer context.AfterFunc(ctx, cn.interrupt)()
	_ = cn.socket.SetDeadline(time.Time{}) // a failure shows in the write
	if _, err := io.WriteString(cn.socket, "PARK.BACKUP\r\n"); err != nil {
		return false, err
	}
	for replies := bufio.NewReader(cn.socket); ; begun = true {
		_ = cn.socket.SetReadDeadline(time.Now().Add(c.config.Timeout)) // as above
		piece, err := readBulk(replies)
		if err != nil || len(piece) == 0 {
			return begun, err
		}
		if _, err := w.Write(piece); err != nil {
			return true, err
		}
	}
}

func readBulk(r *bufio.Reader) ([]byte, error) {
	const maxBytes = 1 << 30
	header, err := r.ReadSlice('\n')
	if err != nil {
		return nil, err
	}
	kind, text := header[0], strings.TrimSpace(string(header[1:]))
	if kind == '-' {
		return nil, parseError(text)
	}
	size, err := strconv.Atoi(text)
	if kind != '$' || err != nil || size < 0 || size > maxBytes {
		return nil, fmt.Errorf("the reply %.40q is not a string", header)
	}
	body := make([]byte, size+len("\r\n"))
	_, err = io.ReadFull(r, body)
	return body[:size], err
}
