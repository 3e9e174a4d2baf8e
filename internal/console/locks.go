package console

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/park/park/commands"
	"github.com/park/park/resp"
)

const historySize = 20

// A contender holds a lock or waits for it.
type contender struct {
	Token       int64 `json:"token"`
	Owner       label `json:"owner"`
	User        label `json:"user"`
	Address     label `json:"address"`
	Session     int64 `json:"session"`
	SessionName label `json:"sessionName"`
	Age         int64 `json:"age"`
	TTL         int64 `json:"ttl"`
	Mode        label `json:"mode"`
}

func contenderOf(r record) *contender {
	return &contender{
		Token: r.number("token"), Owner: r.label("owner"), User: r.label("user"), Address: r.label("address"),
		Session: r.number("session"), Age: r.number("age"), TTL: r.number("ttl"), Mode: r.label("mode"),
	}
}

type lock struct {
	Name    label              `json:"name"`
	Holders sample[*contender] `json:"holders"`
	Waiters sample[*contender] `json:"waiters"`
}

func lockOf(name string, info record) lock {
	return lock{label(name), sampleOf(info.list("holders"), contenderOf), sampleOf(info.list("waiters"), contenderOf)}
}

// listLocks gives each lock with its oldest holder, and only the number of its waiters.
func listLocks(v *visit) (page[lock], error) {
	command := []string{"PARK.LOCKS"}
	if v.query.Has("keys") {
		command = append(command, "KEYS")
	}
	names, err := v.names(command...).page(v)
	if err != nil {
		return page[lock]{}, err
	}
	replies := each(v, names.Items, func(name string) []string { return []string{"PARK.LOCKINFO", name} })
	locks, holders := []lock{}, []*contender{}
	for i, reply := range replies {
		info, err := reply.Slice()
		switch l := lockOf(names.Items[i], info); {
		case commands.CheckName("name", names.Items[i]) != nil: // only a plain key can be named so, and PARK.LOCKINFO refuses it
			locks = append(locks, l)
		case err != nil:
			return page[lock]{}, err
		case l.Holders.Total > 0: // else it has just been released
			l.Holders.Items, l.Waiters.Items = l.Holders.Items[:1], l.Waiters.Items[:0]
			locks, holders = append(locks, l), append(holders, l.Holders.Items[0])
		}
	}
	v.nameSessions(holders)
	return withItems(names, locks), nil
}

// nameSessions fills in the names of the sessions that the user may see.
func (v *visit) nameSessions(contenders []*contender) {
	contenders = slices.DeleteFunc(slices.Clone(contenders), func(c *contender) bool { return c.Session == 0 })
	// PARK.SESSION INFO would list all that each one holds. A refusal only leaves the name out.
	replies := each(v, contenders, func(c *contender) []string {
		return []string{"PARK.SESSION", "LIST", "AFTER", decimal(c.Session - 1), "COUNT", "1"}
	})
	for i, reply := range replies {
		list, _ := reply.Slice()
		if found := records(list); len(found) == 1 && found[0].number("id") == contenders[i].Session {
			contenders[i].SessionName = found[0].label("name")
		}
	}
}

type lockDetail struct {
	lock
	// Value is the leader's, in an election.
	Value *value `json:"value"`
	// History is newest first.
	History []event `json:"history"`
}

func describeLock(v *visit) (d lockDetail, err error) {
	name := v.name("name")
	info, err := v.record("PARK.LOCKINFO", name)
	if err != nil {
		return d, err
	}
	d.lock = lockOf(name, info)
	v.nameSessions(slices.Concat(d.Holders.Items, d.Waiters.Items))
	if d.Holders.Total > 0 && d.Holders.Items[0].Mode == "election" {
		leader, err := v.record("PARK.LEADER", name)
		if err != nil {
			return d, err
		}
		d.Value = new(preview(leader.text("value")))
	}
	history, err := v.do("PARK.LOCKHISTORY", name, "COUNT", strconv.Itoa(historySize)).Slice()
	d.History = convert(records(history), eventOf)
	slices.Reverse(d.History)
	return d, err
}

// breakLock names the token that the operator saw, so it never breaks a later holder's.
func breakLock(_ http.ResponseWriter, v *visit) error {
	broken, err := v.do("PARK.UNLOCK", v.name("name"), v.query.Get("token"), "FORCE").Bool()
	if err == nil && !broken {
		return resp.Fenced.Errorf("that token no longer holds the lock, so nothing was broken")
	}
	return err
}
