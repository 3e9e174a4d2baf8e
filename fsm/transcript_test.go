package fsm

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/commands"
	"github.com/park/park/internal/keyspace"
	"github.com/park/park/internal/waits"
	"github.com/park/park/resp"
)

// TestTranscripts runs the files in testdata, whose README.md gives the notation.
func TestTranscripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			for _, story := range readStories(t, file) {
				t.Run(story.title, story.run)
			}
		})
	}
}

type story struct {
	title string
	steps []storyStep
}

type storyStep struct {
	place, action string
	want          []string
}

func readStories(t *testing.T, file string) (stories []*story) {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	var s *story
	for i, line := range strings.Split(string(text), "\n") {
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "" || trimmed[0] == '#':
		case strings.HasPrefix(line, "== "):
			s = &story{title: trimmed[3:]}
			stories = append(stories, s)
		case line[0] == ' ':
			step := &s.steps[len(s.steps)-1]
			step.want = append(step.want, trimmed)
		default:
			s.steps = append(s.steps, storyStep{place: fmt.Sprintf("%s:%d", file, i+1), action: trimmed})
		}
	}
	return stories
}

func (s *story) run(t *testing.T) {
	p := &player{t: t, cluster: newCluster(t, 2), limits: defaultLimits, clients: map[string]*client{}, handles: map[string]string{}}
	defer p.close()
	for _, step := range s.steps {
		p.output = nil
		p.act(step.action)
		want, got := strings.Join(step.want, "\n"), strings.Join(p.output, "\n")
		if !regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".*") + "$").MatchString(got) {
			assert.Failf(t, step.place, "%s\nwant: %s\n got: %s", step.action, want, got)
		}
		require.Equal(t, p.replicas[0].hash(), p.replicas[1].hash(), "%s: the members differ", step.place)
	}
}

type client struct {
	waits.Caller
	member int
	ticket int64  // of its last command that might wait
	once   string // that command's ONCE id
}

// A player acts out a story, as the servers and their clients would.
type player struct {
	*cluster
	t        *testing.T
	now      int64
	sequence uint64
	limits   commands.Limits
	clients  map[string]*client
	tickets  []string          // the client of each ticket, from 1
	handles  map[string]string // by alias
	shown    []string          // what output has besides replies
	output   []string
}

func (p *player) act(action string) {
	words := p.split(action)
	verb, args := words[0], words[1:]
	if name, ok := strings.CutSuffix(verb, ">"); ok {
		p.send(name, args)
		return
	}
	switch verb {
	case "after":
		p.now += p.number(args[0])
		p.log(Entry{})
	case "client", "limits":
		p.configure(verb, args)
	case "show":
		p.shown = args
	case "close":
		c := p.client(args[0])
		p.write(c, &commands.Request{Commands: [][]string{commands.Abandon(c.ticket, c.once)}})
		p.output = slices.DeleteFunc(p.output, isOK)
	case "gone":
		p.log(Entry{Gone: []waits.Origin{originOf(int(p.number(args[0])))}})
	case "restart":
		for member := range p.replicas {
			p.restart(member)
		}
	case "leftovers":
		p.output = []string{fmt.Sprintf("%q", p.replicas[0].leftovers())}
	default:
		require.Failf(p.t, "unknown step", "%s", action)
	}
}

func isOK(line string) bool { return line == "OK" }

func (p *player) configure(verb string, settings []string) {
	var c *client
	if verb == "client" {
		c, settings = p.client(settings[0]), settings[1:]
	}
	for _, setting := range settings {
		switch name, value, _ := strings.Cut(setting, "="); verb + " " + name {
		case "client user":
			p.send("admin", []string{"ACL", "SETUSER", value, "on", "nopass", "~*", "+@all", "-@admin"})
			c.User, p.output = value, slices.DeleteFunc(p.output, isOK)
		case "client member":
			c.member = int(p.number(value))
		case "client db":
			c.DB = uint8(p.number(value))
		case "client resp":
			c.Protocol = resp.Protocol(p.number(value))
		case "limits name":
			p.limits.NameBytes = p.number(value)
		case "limits value":
			p.limits.ValueBytes = p.number(value)
		case "limits data":
			p.limits.DataBytes = p.number(value)
		default:
			require.Failf(p.t, "unknown setting", "%s", setting)
		}
	}
}

func (p *player) number(word string) int64 {
	n, err := strconv.ParseInt(word, 10, 64)
	require.NoError(p.t, err)
	return n
}

func (p *player) client(name string) *client {
	if p.clients[name] == nil {
		p.clients[name] = &client{Caller: waits.Caller{User: "default", Address: name + ":1", Protocol: resp.RESP3}}
	}
	return p.clients[name]
}

var (
	wordPattern   = regexp.MustCompile(`"(\\.|[^"\\])*"|\S+`)
	fillerPattern = regexp.MustCompile(`^<(\d+)>$`)
	handlePattern = regexp.MustCompile(`^(\d+)-[0-9a-f]{32}$`)
)

func (p *player) split(action string) []string {
	words := wordPattern.FindAllString(action, -1)
	for i, word := range words {
		if text, err := strconv.Unquote(word); err == nil {
			words[i] = text
		} else if size := fillerPattern.FindStringSubmatch(word); size != nil {
			words[i] = strings.Repeat("x", int(p.number(size[1])))
		} else if handle, ok := p.handles[word]; ok {
			words[i] = handle
		}
	}
	return words
}

func (p *player) send(name string, words []string) {
	c, req := p.client(name), &commands.Request{Commands: [][]string{words}}
	if words[0] == "MULTI" {
		req.Transaction, req.Commands = true, nil
		for _, word := range words[1:] {
			if word == ";" {
				req.Commands = append(req.Commands, nil)
			} else {
				last := len(req.Commands) - 1
				req.Commands[last] = append(req.Commands[last], word)
			}
		}
	} else if inv, err := testTable.Parse(words); err == nil && inv.Kind() != commands.Write {
		p.output = []string{p.render(p.read(c.member, c.Caller, &inv))}
		return
	} else if err == nil && inv.MayWait() {
		p.tickets = append(p.tickets, name)
		c.ticket, c.once = int64(len(p.tickets)), inv.Text(commands.OptOnce)
		req.Ticket.Number = c.ticket
	}
	p.write(c, req)
}

func (p *player) write(c *client, req *commands.Request) {
	p.sequence++
	req.Caller, req.Nonce = c.Caller, fmt.Sprint("nonce", p.sequence)
	p.log(Entry{Batches: []Batch{batchOf(c.member, p.sequence, req)}})
}

func (p *player) log(e Entry) {
	e.Now, e.Limits = p.now, p.limits
	results := p.commit(e)
	var completions, notices []string
	for _, result := range results {
		for _, reply := range result.Replies {
			if reply.Waiting {
				p.output = append(p.output, "(waits)"+string(reply.Data))
			} else {
				p.output = append(p.output, p.render(string(reply.Data)))
			}
		}
		for _, done := range result.Completions {
			completions = append(completions, p.renderCompletion(done))
		}
		for _, n := range result.Notices {
			notices = append(notices, strings.TrimSpace(fmt.Sprint("notice ", n.User, " ", n.Command, " ", n.Name, " ", resp.CodeOf(n.Err))))
		}
	}
	p.output = append(p.output, completions...)
	if slices.Contains(p.shown, "notices") {
		p.output = append(p.output, notices...)
	}
	for _, event := range results[0].Events {
		if text := renderEvent(event); text != "" && slices.Contains(p.shown, "events") {
			if slices.Contains(p.shown, "steps") {
				text += fmt.Sprint(" step=", event.Step)
			}
			p.output = append(p.output, text)
		}
	}
}

func (p *player) renderCompletion(done commands.Completion) string {
	text := p.tickets[done.Ticket-1] + ": "
	if done.Err != nil {
		return text + "-" + resp.TextOf(done.Err)
	}
	text += p.render(done.Reply)
	if slices.Contains(p.shown, "undo") && done.GiveBack != nil {
		text += " undo"
		for _, word := range done.GiveBack {
			text += " " + p.renderText(word)
		}
	}
	return text
}

func renderEvent(e keyspace.Event) string {
	switch {
	case e.Type.OfNode():
		return fmt.Sprintf("@%d %s %s/%s v%d %s%s", e.Revision, e.Type, e.Name, e.Node, e.Version, e.Value, e.Reason)
	case e.Type.OfLock():
		return strings.Join(strings.Fields(fmt.Sprintf("@%d %s %d:%s token=%d %s %s", e.Revision, e.Type, e.DB, e.Name, e.Token, e.Owner, e.Value)), " ")
	}
	return ""
}

func (p *player) render(encoded string) string {
	v, rest, err := resp.Parse(encoded)
	require.NoError(p.t, err, "%q", encoded)
	require.Empty(p.t, rest, "more than one reply in %q", encoded)
	return p.renderValue(v)
}

func (p *player) renderValue(v resp.Value) string {
	var items []string
	for i, item := range v.Items {
		if v.Kind == resp.KindMap && i%2 == 1 {
			items[i/2] += "=" + p.renderValue(item)
		} else {
			items = append(items, p.renderValue(item))
		}
	}
	switch v.Kind {
	case resp.KindNull:
		return "nil"
	case resp.KindInt:
		return strconv.FormatInt(v.Int, 10)
	case resp.KindError:
		return "-" + v.Text
	case resp.KindMap:
		return "{" + strings.Join(items, " ") + "}"
	case resp.KindArray, resp.KindSet:
		return "[" + strings.Join(items, " ") + "]"
	default:
		return p.renderText(v.Text)
	}
}

func (p *player) renderText(text string) string {
	if id := handlePattern.FindStringSubmatch(text); id != nil {
		p.handles["S"+id[1]] = text
		return "S" + id[1]
	}
	if quoted := strconv.Quote(text); text == "" || len(quoted) != len(text)+2 || strings.Contains(text, " ") {
		return quoted
	}
	return text
}
