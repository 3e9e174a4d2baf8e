package console

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/park/park/resp"
)

// A visit is one request, with a client that is logged in as its user.
type visit struct {
	ctx         context.Context
	request     *http.Request
	query       url.Values
	credentials credentials
	client      *redis.Client
	user        string
}

// A handler writes its answer, or returns an error before it has written anything.
type handler func(http.ResponseWriter, *visit) error

func asJSON[T any](answer func(*visit) (T, error)) handler {
	return func(w http.ResponseWriter, v *visit) error {
		result, err := answer(v)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		return json.NewEncoder(w).Encode(result)
	}
}

func (c *Console) asUser(answer handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := c.serveVisit(w, r, answer)
		if err == nil {
			return
		}
		status := statusOf(err)
		// The page has its own form, which a challenge would cover with the browser's.
		if status == http.StatusUnauthorized && !strings.HasPrefix(r.URL.Path, "/api/") {
			w.Header().Set("WWW-Authenticate", `Basic realm="Park", charset="UTF-8"`)
		}
		http.Error(w, err.Error(), status)
	}
}

func (c *Console) serveVisit(w http.ResponseWriter, r *http.Request, answer handler) (err error) {
	v := &visit{ctx: r.Context(), request: r, query: r.URL.Query()}
	if v.credentials, err = c.passes.credentialsOf(r); err != nil {
		return err
	}
	v.client = redis.NewClient(&redis.Options{
		Dialer:    func(context.Context, string, string) (net.Conn, error) { return c.pipes.dial(r.RemoteAddr) },
		OnConnect: v.prepare, Protocol: 2, DisableIdentity: true,
		PoolSize: 1, MaxRetries: -1, DialerRetries: 1, ReadTimeout: patience,
	})
	defer v.client.Close()
	if v.user, err = v.client.ACLWhoAmI(v.ctx).Result(); err != nil {
		return err
	}
	return answer(w, v)
}

// prepare logs in by itself, because go-redis would not for a user who has no password.
func (v *visit) prepare(ctx context.Context, conn *redis.Conn) error {
	if c := v.credentials; c.user != "" {
		if err := conn.AuthACL(ctx, c.user, c.password).Err(); err != nil {
			return err
		}
	}
	if db := v.query.Get("db"); db != "" {
		return conn.Do(ctx, "SELECT", db).Err()
	}
	return nil
}

func statusOf(err error) int {
	_, fromMember := errors.AsType[redis.Error](err)
	if _, fromConsole := errors.AsType[*resp.Error](err); !fromMember && !fromConsole {
		return http.StatusServiceUnavailable
	}
	switch code, _, _ := strings.Cut(err.Error(), " "); resp.Code(code) {
	case resp.NoAuth, resp.WrongPass:
		return http.StatusUnauthorized
	case resp.NoPerm, resp.Denied:
		return http.StatusForbidden
	case resp.NoNode, resp.NoSession:
		return http.StatusNotFound
	case resp.Conflict, resp.Fenced:
		return http.StatusConflict
	case resp.TryAgain, resp.Uncertain:
		return http.StatusServiceUnavailable
	default:
		return http.StatusBadRequest
	}
}

// name returns the bytes of a parameter that the page got as a label.
func (v *visit) name(parameter string) string { return unlabel(v.query.Get(parameter)) }

func arguments(words ...string) []any {
	args := make([]any, len(words))
	for i, word := range words {
		args[i] = word
	}
	return args
}

func (v *visit) do(words ...string) *redis.Cmd { return v.client.Do(v.ctx, arguments(words...)...) }

// record returns an empty record for a nil reply.
func (v *visit) record(words ...string) (record, error) {
	reply, err := v.do(words...).Slice()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return reply, err
}

// each sends a command for every item, in one pipeline.
func each[T any](v *visit, items []T, command func(T) []string) []*redis.Cmd {
	pipeline := v.client.Pipeline()
	replies := make([]*redis.Cmd, len(items))
	for i, item := range items {
		replies[i] = pipeline.Do(v.ctx, arguments(command(item)...)...)
	}
	_, _ = pipeline.Exec(v.ctx) // each reply has its own error
	return replies
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
