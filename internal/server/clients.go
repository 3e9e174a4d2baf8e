package server

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/park/park/resp"
)

// maxRefusals bounds the connections that are open only to be told that there are too many.
const maxRefusals = 128

// clients are the open connections.
type clients struct {
	mu       sync.Mutex
	byID     map[int64]*connection
	lastID   int64
	refusing int
}

// accept must not wait for the client or the cluster: redcon has one goroutine for it.
func (s *Server) accept(conn *resp.Conn) resp.Handler {
	handler := s.admit(conn)
	if c, ok := handler.(*connection); ok {
		c.loginIfFree()
	}
	return handler
}

func (s *Server) admit(conn *resp.Conn) resp.Handler {
	cs := &s.clients
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if len(cs.byID) >= s.config.Connections {
		s.notices.warn("refused a connection: there are too many (--max-connections)", "limit", s.config.Connections)
		if cs.refusing >= maxRefusals {
			return nil
		}
		cs.refusing++
		return s.refuse(conn)
	}
	if cs.byID == nil {
		cs.byID = map[int64]*connection{}
	}
	cs.lastID++
	c := newConnection(s, conn, cs.lastID)
	cs.byID[c.id] = c
	return c
}

// A refusal answers a connection's first command with the reason, where the client expects a reply.
type refusal struct {
	server *Server
	conn   *resp.Conn
}

func (s *Server) refuse(conn *resp.Conn) refusal {
	conn.Limit = loginLimit()
	_ = conn.SetDeadline(time.Now().Add(time.Second)) // a failure shows in the read
	return refusal{s, conn}
}

func (r refusal) Serve([][]string) bool {
	var out resp.Writer
	out.Error(resp.Err.Errorf("max number of clients reached: the limit is %d (--max-connections)", r.server.config.Connections))
	_, _ = r.conn.Write(out.Buf) // it closes either way
	return false
}

func (r refusal) Closed() {
	cs := &r.server.clients
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.refusing--
}

func (cs *clients) remove(c *connection) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	delete(cs.byID, c.id)
}

func (cs *clients) find(id int64) *connection {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.byID[id]
}

func (cs *clients) count() int {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return len(cs.byID)
}

// all returns them oldest first.
func (cs *clients) all() []*connection {
	cs.mu.Lock()
	all := slices.Collect(maps.Values(cs.byID))
	cs.mu.Unlock()
	slices.SortFunc(all, func(a, b *connection) int { return cmp.Compare(a.id, b.id) })
	return all
}

func (cs *clients) anyBusy() bool {
	return slices.ContainsFunc(cs.all(), func(c *connection) bool { return c.busy.Load() })
}
