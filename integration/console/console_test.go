// Package console_test uses the HTTP port of real members: the console in headless Chromium, and the rest over plain HTTP.
package console_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

const (
	password = "pässword: one"
	hour     = 3_600_000
)

// A scene is a browser tab on a follower, and a client of the leader.
type scene struct {
	*tab
	client *redis.Client
}

func send(t *testing.T, client *redis.Client, words ...any) *redis.Cmd {
	t.Helper()
	reply := client.Do(t.Context(), words...)
	require.NoError(t, reply.Err())
	return reply
}

func (s scene) send(words ...any) string {
	s.t.Helper()
	return fmt.Sprint(send(s.t, s.client, words...).Val())
}

// queue waits for a lock in the background, and gives its token.
func (s scene) queue(name, owner string) <-chan string {
	token := make(chan string, 1)
	go func() {
		token <- fmt.Sprint(s.client.WithTimeout(4*harness.Patience).Do(context.Background(), "PARK.LOCK", name, "TTL", hour, "OWNER", owner, "WAIT", 0).Val())
	}()
	s.see("#waiters", owner)
	return token
}

func (s scene) value(domain, node string) any {
	return send(s.t, s.client, "PARK.GET", domain, node).Val().(map[any]any)["value"]
}

func TestConsole(t *testing.T) {
	t.Parallel()
	browser := startBrowser(t)
	cluster := harness.Start(t, harness.Options{Members: 3, Password: password})
	client, follower := cluster.Leader().Client(), cluster.Follower()
	send(t, client, "ACL", "SETUSER", "viewer", "on", ">look", "+@all", "-@admin", "%R~open*")

	run := func(name, user, password string, test func(*testing.T, scene)) {
		t.Run(name, func(t *testing.T) {
			s := scene{openTab(browser, t, follower), client}
			s.logIn(user, password)
			s.see("#cluster", follower.Name+" this one")
			test(t, s)
		})
	}
	run("empty pages say how to fill them", "default", password, emptyPages)
	run("a lock changes hands and is broken", "default", password, lockChangesHands)
	run("a plain key is a lock", "default", password, plainKeyIsALock)
	run("a read-only user is refused", "viewer", "look", readOnlyUser)
	run("markup stays text", "default", password, markupStaysText)
	run("an edit checks the version", "default", password, editChecksVersion)
	run("a session is ended", "default", password, sessionIsEnded)
	run("long lists page and filter", "default", password, longLists)
	run("a wrong password is refused", "default", password, wrongPassword)
	run("losing members shows", "default", password, func(_ *testing.T, s scene) {
		s.see("h1", "All 3 members are up")
		for _, m := range cluster.Members {
			if m != follower {
				m.Kill()
			}
		}
		s.see("h1", "No leader")
		s.seeCount("td .dot.bad", 2)
		follower.Kill()
		s.see("#banner", "does not answer")
	})
}

func emptyPages(_ *testing.T, s scene) {
	for page, command := range map[string]string{"Locks": "PARK.LOCK", "Domains": "PARK.SET", "Sessions": "PARK.SESSION OPEN", "Changes": "PARK.SET"} {
		s.click(page)
		s.see("#"+strings.ToLower(page)+" .empty", command)
	}
}

func lockChangesHands(_ *testing.T, s scene) {
	ann := s.send("PARK.LOCK", "deploy", "TTL", hour, "OWNER", "ann")
	s.click("Locks")
	s.click("deploy")
	s.see("#holders", "ann")
	bob, cyd := s.queue("deploy", "bob"), s.queue("deploy", "cyd")

	s.click("Break")
	s.see("dialog", "with token "+ann)
	s.send("PARK.UNLOCK", "deploy", ann)
	s.see("#holders", "bob")
	s.click("Break the lock") // the question was about ann
	s.see("dialog .problem", "nothing was broken")
	s.click("Cancel")
	s.seeCount("dialog", 0)
	s.send("PARK.CHECK", "deploy", <-bob)

	s.click("Break")
	s.click("Break the lock")
	s.see("#holders", "cyd")
	s.see("#waiters", "No one waits")
	s.see("#history tr", "brokenbob")
	s.send("PARK.CHECK", "deploy", <-cyd)
}

func plainKeyIsALock(t *testing.T, s scene) {
	s.send("SETNX", "old\x00", "the secret")
	s.send("SETNX", "\xff", "x")
	s.click("Locks")
	s.see("#locks td", `"\xff"`)
	s.click(`"old\x00"`)
	s.see("#lock h1", "plain key")
	assert.NotContains(t, evaluate[string](s.tab, "document.body.textContent"), "the secret")
	s.click("Break")
	s.click("Break the lock")
	s.see("#holders", "No one holds it")
	assert.Equal(t, "0", s.send("EXISTS", "old\x00"))
}

func readOnlyUser(t *testing.T, s scene) {
	token := s.send("PARK.LOCK", "open-lock", "TTL", hour)
	s.send("PARK.LOCK", "closed-lock", "TTL", hour)
	s.click("Locks")
	s.see("td", "open-lock")
	s.seeCount("tbody tr", 1)
	s.click("open-lock")
	s.click("Break")
	s.click("Break the lock")
	s.see("dialog .problem", "NOPERM")
	s.click("Cancel")
	s.send("PARK.CHECK", "open-lock", token)

	s.click("Changes")
	s.see("h1", "live")
	s.send("PARK.SET", "closed", "n", "hidden")
	s.send("PARK.SET", "open", "n", "shown")
	s.see("td", "shown")
	s.seeCount("tbody tr", 1)
	s.click("open/n")
	s.click("Edit value")
	s.fill("textarea", "changed")
	s.click("Replace version 1")
	s.see("dialog .problem", "NOPERM")
	assert.Equal(t, "shown", s.value("open", "n"))

	s.send("ACL", "SETUSER", "viewer", "off")
	s.see("h1", "Log in")
}

func markupStaysText(t *testing.T, s scene) {
	const name, markup = `<u id=made>&amp;#?"`, `<img id=made src=x onerror="document.title='run'"><script>document.title='run'</script>`
	seeAsText := func(selector, text string) {
		s.see(selector, text)
		assert.False(t, evaluate[bool](s.tab, `document.querySelector('#made') !== null || document.title === 'run'`))
	}
	s.click("Changes")
	s.see("h1", "live")
	s.send("PARK.SET", name, name, markup)
	seeAsText("#changes td", markup)
	s.click(name + "/" + name)
	seeAsText("#value", markup)
	s.click("Edit value")
	seeAsText("dialog h1", name)
	s.click("Cancel")

	s.send("PARK.CAMPAIGN", name, markup, "SESSION", s.send("PARK.SESSION", "OPEN", "TTL", hour, "NAME", markup))
	s.click("Locks")
	seeAsText("#locks td", markup)
	s.click(name)
	seeAsText("#lock dd", markup)
	s.click("Sessions")
	seeAsText("#sessions td", markup)
}

func editChecksVersion(t *testing.T, s scene) {
	s.send("PARK.SET", "shop.config.eu", "limit", "100")
	s.send("PARK.SET", "shop.config.eu", "binary", "\xff\r\n")
	s.click("Domains")
	for _, step := range []string{"shop.", "config.", "eu", "limit", "Edit value"} {
		s.click(step)
	}
	s.fill("textarea", "mine")
	s.send("PARK.SET", "shop.config.eu", "limit", "theirs")
	s.click("Replace version 1")
	s.see("dialog .problem", "CONFLICT")
	s.click("Cancel")
	s.see("#value", "theirs")
	s.click("Edit value")
	s.fill("textarea", " mine ")
	s.click("Replace version 2")
	s.see("#value", "mine")
	assert.Equal(t, " mine ", s.value("shop.config.eu", "limit"))

	s.click("eu")
	s.click("binary")
	s.see("#value", `"\xff\r\n"`)
	s.click("Edit value")
	s.fill("textarea", `"\xfe\r\n"`)
	s.click("Replace version 1")
	s.see("#value", `\xfe`)
	assert.Equal(t, "\xfe\r\n", s.value("shop.config.eu", "binary"))
}

func sessionIsEnded(t *testing.T, s scene) {
	handle := s.send("PARK.SESSION", "OPEN", "TTL", hour, "NAME", "worker-7")
	s.send("PARK.LOCK", "job", "SESSION", handle)
	s.send("PARK.SET", "workers", "w7", "up", "HEARTBEAT", "SESSION", handle)
	s.click("Sessions")
	s.click("worker-7")
	s.see("#session td", "job")
	s.see("#session td", "workers/w7")
	s.click("End session")
	s.see("dialog", "1 lock, 1 heartbeat node")
	s.click("End the session")
	s.see("#session", "has ended")
	require.ErrorContains(t, s.client.Do(t.Context(), "PARK.SESSION", "KEEPALIVE", handle).Err(), "NOSESSION")
}

func longLists(t *testing.T, s scene) {
	pipeline := s.client.Pipeline()
	for i := range 1020 {
		pipeline.Do(t.Context(), "PARK.SET", "many", fmt.Sprint("node-", i), i)
	}
	_, err := pipeline.Exec(t.Context())
	require.NoError(t, err)
	s.click("Domains")
	s.fill("[name=find]", "AN")
	s.seeCount(".tree li", 1)
	s.click("many")
	s.seeCount("tbody tr", 50)
	s.click("Next")
	s.see("tbody tr:first-child", "node-50")
	s.click("Previous")
	s.see("tbody tr:first-child", "node-0")
	s.fill("[name=filter]", " Node-101")
	s.seeCount("tbody tr", 11)
	s.see("tbody tr:last-child", "node-1019")
}

func wrongPassword(t *testing.T, s scene) {
	s.click("Log out")
	assert.Zero(t, evaluate[int](s.tab, "sessionStorage.length"))
	s.logIn("default", "wrong")
	s.see(".problem", "wrong")
}
