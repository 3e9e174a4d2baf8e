package clientlib_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/park/park/clientlib"
	"github.com/park/park/clientlib/parktest"
)

// connect starts a server for one example. A real program calls clientlib.Connect with its cluster's addresses.
func connect() (_ context.Context, _ *clientlib.Client, stop func()) {
	ctx, server := context.Background(), must(parktest.NewServer())
	client := must(clientlib.Connect(ctx, server.Addr()))
	return ctx, client, func() { check(errors.Join(client.Close(), server.Close())) }
}

// A policy says what everyone but a node's creator may do to it.
func Example_permissions() {
	ctx, client, stop := connect()
	defer stop()
	ann := clientlib.As(must(client.NewSession(ctx, clientlib.SessionConfig{Name: "ann"})))
	bob := clientlib.As(must(client.NewSession(ctx, clientlib.SessionConfig{Name: "bob"})))

	for _, policy := range []clientlib.Policy{clientlib.PolicyRead, clientlib.PolicyReadWrite, clientlib.PolicyAll} {
		node := string(policy)
		must(client.Create(ctx, "notes", node, "by ann", clientlib.WithPolicy(policy), ann))
		_, update := client.Update(ctx, "notes", node, "by bob", bob)
		_, remove := client.Delete(ctx, "notes", node, bob)
		fmt.Printf("%s: bob may update: %t, delete: %t\n", policy, update == nil, remove == nil)
	}

	_, err := client.Drop(ctx, "notes", bob)
	fmt.Println("drop denied:", errors.Is(err, clientlib.ErrDenied))
	check(client.MarkDeletable(ctx, "notes", ann))
	fmt.Println("dropped:", len(must(client.Drop(ctx, "notes", bob))))
	// Output:
	// READ: bob may update: false, delete: false
	// READWRITE: bob may update: true, delete: false
	// ALL: bob may update: true, delete: true
	// drop denied: true
	// dropped: 2
}

// Every instance of a program follows one JSON node.
func Example_configurationCentre() {
	ctx, client, stop := connect()
	defer stop()
	type Limits struct {
		PerSecond int `json:"per_second"`
	}
	must(client.Set(ctx, "config", "limits", `{"per_second": 100}`))

	reloaded := make(chan Limits, 1)
	limits := must(clientlib.LoadJSON(ctx, client, "config", "limits", clientlib.JSONHooks[Limits]{
		OnChange: func(l Limits) { reloaded <- l },
	}))
	defer limits.Close()
	fmt.Println(limits.Get().PerSecond)

	must(client.Update(ctx, "config", "limits", `{"per_second": 250}`, clientlib.IfVersion(1)))
	<-reloaded
	fmt.Println(limits.Get().PerSecond)
	// Output:
	// 100
	// 250
}

// A heartbeat node lasts as long as its session, so a domain of them is a group's live members.
func Example_groupMembership() {
	ctx, client, stop := connect()
	defer stop()
	session := must(client.NewSession(ctx, clientlib.SessionConfig{}))
	must(client.Create(ctx, "workers", "w1", "10.0.0.1", clientlib.Heartbeat(), clientlib.As(session)))

	check(client.Listen(ctx, "workers", func(event clientlib.Event) bool {
		if event.Type == clientlib.Listed {
			fmt.Println("member:", event.Entries[0].Name)
			check(session.Close()) // a crash does the same after the session's TTL
			return true
		}
		fmt.Println(event.Type, event.Name, "because of its", event.Reason)
		return false
	}))
	// Output:
	// member: w1
	// deleted w1 because of its session
}

// Providers register, and a consumer spreads its calls over them.
func Example_registry() {
	ctx, client, stop := connect()
	defer stop()
	a := must(client.Register(ctx, "services.cart", "a", "10.0.0.1:80", clientlib.SessionConfig{}))
	must(client.Register(ctx, "services.cart", "b", "10.0.0.2:80", clientlib.SessionConfig{}))

	carts := must(client.Discover(ctx, "services.cart"))
	defer carts.Close()
	for range 3 {
		fmt.Println(must(carts.RoundRobin()).Value)
	}

	check(a.Close())
	check(carts.Until(ctx, func() bool { return len(carts.Entries()) == 1 }))
	fmt.Println("user 7 goes to", must(carts.Hash("user 7")).Value)
	// Output:
	// 10.0.0.1:80
	// 10.0.0.2:80
	// 10.0.0.1:80
	// user 7 goes to 10.0.0.2:80
}

// Ids rise across the whole cluster, with gaps.
func Example_uniqueIDs() {
	ctx, client, stop := connect()
	defer stop()
	fmt.Println(must(client.NextID(ctx)), must(client.NextID(ctx)))
	fmt.Println(must(client.Create(ctx, "orders", "order-", "3 pears", clientlib.Sequential())).Name)
	// Output:
	// 1 2
	// order-0000000000000003
}

// Workers report their progress, and a coordinator waits for all of them.
func Example_taskProgress() {
	ctx, client, stop := connect()
	defer stop()
	parts := []string{"east", "north", "west"}
	var workers sync.WaitGroup
	defer workers.Wait()
	for _, part := range parts {
		workers.Go(func() {
			for percent := 0; percent <= 100; percent += 25 {
				must(client.Set(ctx, "imports.42", part, strconv.Itoa(percent)))
			}
		})
	}

	progress := must(client.Mirror(ctx, "imports.42"))
	defer progress.Close()
	check(progress.Until(ctx, func() bool {
		total := 0
		for _, part := range progress.Entries() {
			total += must(strconv.Atoi(part.Value))
		}
		return total == 100*len(parts)
	}))
	for _, part := range progress.Entries() {
		fmt.Println(part.Name, part.Value)
	}
	// Output:
	// east 100
	// north 100
	// west 100
}

// A standby takes over when the master's session ends.
func Example_masterElection() {
	ctx, client, stop := connect()
	defer stop()
	first := must(client.NewSession(ctx, clientlib.SessionConfig{}))
	second := must(client.NewSession(ctx, clientlib.SessionConfig{}))

	master := must(first.Election("scheduler").Campaign(ctx, "10.0.0.1"))
	fmt.Println("master:", must(client.Leader(ctx, "scheduler")).Value)

	go first.Close() //nolint:errcheck // as if it had crashed
	standby := must(second.Election("scheduler").Campaign(ctx, "10.0.0.2"))
	fmt.Println("master:", must(client.Leader(ctx, "scheduler")).Value)
	fmt.Println("the old master was told to stop:", master.Context().Err() != nil)
	check(standby.Resign())
	// Output:
	// master: 10.0.0.1
	// master: 10.0.0.2
	// the old master was told to stop: true
}

// Ten buyers queue for three pears. The fence stops a buyer that has lost the lock without knowing it.
func Example_stockCount() {
	ctx, client, stop := connect()
	defer stop()
	must(client.Set(ctx, "stock", "pears", "3"))
	mutex := must(client.NewSession(ctx, clientlib.SessionConfig{})).Mutex("stock.pears")

	var buyers sync.WaitGroup
	for range 10 {
		buyers.Go(func() {
			hold := must(mutex.Lock(ctx))
			defer func() { check(hold.Unlock()) }()
			ctx := hold.Context()
			if left := must(strconv.Atoi(must(client.Get(ctx, "stock", "pears")).Value)); left > 0 {
				must(client.Update(ctx, "stock", "pears", strconv.Itoa(left-1), hold.Fence()))
				fmt.Println("sold one, left:", left-1)
			}
		})
	}
	buyers.Wait()
	// Output:
	// sold one, left: 2
	// sold one, left: 1
	// sold one, left: 0
}

// Each subscriber of a topic gets every message that is published while it listens.
func Example_topic() {
	ctx, client, stop := connect()
	defer stop()
	for message, err := range client.Subscribe(ctx, "prices") {
		check(err)
		if message.Subscribed {
			check(client.Publish(ctx, "prices", "pears 0.40"))
			continue
		}
		fmt.Println(message.Channel+":", message.Payload)
		break
	}
	// Output: prices: pears 0.40
}

// Each job of a queue goes to one consumer, and comes back until it is acknowledged or buried.
func Example_queue() {
	ctx, client, stop := connect()
	defer stop()
	mail := client.Queue("mail", clientlib.QueueConfig{MaxAttempts: 2, RetryDelay: -1})
	must(mail.Put(ctx, "nobody"))
	must(mail.Put(ctx, "ann"))

	consuming, done := context.WithCancel(ctx)
	defer done()
	_ = mail.Consume(consuming, clientlib.SessionConfig{}, func(_ context.Context, job clientlib.Claim) error {
		fmt.Println("mail to", job.Value, "attempt", job.Attempts)
		if job.Value == "nobody" {
			return errors.New("no such mailbox")
		}
		done()
		return nil
	})
	fmt.Println("dead:", must(client.List(ctx, "mail.dead")).Nodes[0].Value)
	// Output:
	// mail to nobody attempt 1
	// mail to nobody attempt 2
	// mail to ann attempt 1
	// dead: nobody
}

// A change and the event that announces it are written together, so neither exists without the other.
func Example_outbox() {
	ctx, client, stop := connect()
	defer stop()
	must(client.Create(ctx, "orders", "17", "open"))
	pay := func() error {
		tx := client.Tx()
		tx.Create("outbox", "*", "order 17 was paid")
		tx.Update("orders", "17", "paid", clientlib.IfVersion(1))
		return tx.Commit(ctx)
	}
	check(pay())
	fmt.Println("paying twice conflicts:", errors.Is(pay(), clientlib.ErrConflict))

	relay := must(client.NewSession(ctx, clientlib.SessionConfig{}))
	event := must(client.Queue("outbox", clientlib.QueueConfig{}).Take(ctx, relay))
	fmt.Println("relayed:", event.Value)
	check(event.Ack())
	fmt.Println("events left:", len(must(client.List(ctx, "outbox")).Nodes))
	// Output:
	// paying twice conflicts: true
	// relayed: order 17 was paid
	// events left: 0
}
