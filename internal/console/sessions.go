package console

import (
	"fmt"
	"net/http"

	"github.com/park/park/resp"
)

type session struct {
	ID        int64 `json:"id"`
	Name      label `json:"name"`
	User      label `json:"user"`
	Address   label `json:"address"`
	TTL       int64 `json:"ttl"`
	Remaining int64 `json:"remaining"`
	Age       int64 `json:"age"`
}

func sessionOf(r record) session {
	return session{
		ID: r.number("id"), Name: r.label("name"), User: r.label("user"), Address: r.label("address"),
		TTL: r.number("ttl"), Remaining: r.number("remaining"), Age: r.number("age"),
	}
}

func listSessions(v *visit) (page[session], error) {
	return listing[session]{
		command: []string{"PARK.SESSION", "LIST"}, batch: 2000,
		read: func(words ...string) ([]session, error) {
			reply, err := v.do(words...).Slice()
			return convert(records(reply), sessionOf), err
		},
		cursor: func(s session) string { return decimal(s.ID) },
		text:   func(s session) string { return fmt.Sprintln(s.ID, s.Name, s.User, s.Address) },
	}.page(v)
}

type heldNode struct {
	Domain label `json:"domain"`
	Node   label `json:"node"`
}

type heldLock struct {
	Name  label `json:"name"`
	DB    int64 `json:"db"`
	Token int64 `json:"token"`
}

type wait struct {
	Command label `json:"command"`
	Name    label `json:"name"`
}

type sessionDetail struct {
	session
	Locks  sample[heldLock] `json:"locks"`
	Nodes  sample[heldNode] `json:"nodes"`
	Claims sample[heldNode] `json:"claims"`
	Waits  sample[wait]     `json:"waits"`
}

func describeSession(v *visit) (sessionDetail, error) {
	info, err := v.record("PARK.SESSION", "INFO", v.query.Get("id"))
	if err == nil && info == nil {
		err = resp.NoSession.Errorf("the session has ended, or is another user's")
	}
	heldNodeOf := func(r record) heldNode { return heldNode{r.label("domain"), r.label("node")} }
	return sessionDetail{
		session: sessionOf(info),
		Locks:   sampleOf(info.list("locks"), func(r record) heldLock { return heldLock{r.label("lock"), r.number("db"), r.number("token")} }),
		Nodes:   sampleOf(info.list("nodes"), heldNodeOf),
		Claims:  sampleOf(info.list("claims"), heldNodeOf),
		Waits:   sampleOf(info.list("waits"), func(r record) wait { return wait{r.label("command"), r.label("name")} }),
	}, err
}

func endSession(_ http.ResponseWriter, v *visit) error {
	return v.do("PARK.SESSION", "KILL", v.query.Get("id")).Err()
}
