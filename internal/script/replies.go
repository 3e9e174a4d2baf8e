package script

import (
	"fmt"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/park/park/resp"
)

// replyBytes covers the header of one reply, or the whole of a number.
const replyBytes = 32

// fromReply converts a command's reply for the script.
func (t *thread) fromReply(reply resp.Value) lua.LValue {
	t.spend(builtinSteps)
	switch reply.Kind {
	case resp.KindInt:
		return lua.LNumber(reply.Int)
	case resp.KindBulk:
		return lua.LString(reply.Text)
	case resp.KindStatus:
		return t.record("ok", lua.LString(reply.Text))
	case resp.KindError:
		return t.record("err", lua.LString(reply.Text))
	case resp.KindBool:
		return lua.LBool(reply.Int != 0)
	case resp.KindDouble:
		f, _ := t.parseNumber(reply.Text)
		return t.record("double", lua.LNumber(f))
	case resp.KindVerbatim:
		verbatim := t.record("string", lua.LString(reply.Text))
		t.set(verbatim, lua.LString("format"), lua.LString("txt"))
		return t.record("verbatim_string", verbatim)
	case resp.KindNull:
		if t.protocol == resp.RESP3 {
			return lua.LNil
		}
		return lua.LFalse
	default:
		return t.fromAggregate(reply.Kind, reply.Items)
	}
}

func (t *thread) fromAggregate(kind resp.Kind, items []resp.Value) lua.LValue {
	switch kind {
	case resp.KindMap:
		table := t.newTable(0)
		for i := 0; i < len(items); i += 2 {
			t.set(table, t.fromReply(items[i]), t.fromReply(items[i+1]))
		}
		return t.record("map", table)
	case resp.KindSet:
		table := t.newTable(0)
		for _, item := range items {
			t.set(table, t.fromReply(item), lua.LTrue)
		}
		return t.record("set", table)
	default:
		table := t.newTable(len(items))
		for i, item := range items {
			table.RawSetInt(i+1, t.fromReply(item))
		}
		return table
	}
}

// writeReply converts the script's result for the client. It runs no metamethod.
func (t *thread) writeReply(out *resp.Writer, value lua.LValue, depth int) {
	if depth > maxReplyDepth {
		t.stop(LimitError("its reply is nested more than %d deep", maxReplyDepth))
	}
	t.spend(builtinSteps)
	t.reserve(out, replyBytes)
	switch value := value.(type) {
	case lua.LString:
		t.reserve(out, replyBytes+len(value))
		out.Bulk(string(value))
	case lua.LNumber:
		out.Int(truncate(float64(value)))
	case lua.LBool:
		switch {
		case t.protocol == resp.RESP3 && out.Protocol == resp.RESP3 && bool(value):
			out.Raw("#t\r\n")
		case t.protocol == resp.RESP3 && out.Protocol == resp.RESP3:
			out.Raw("#f\r\n")
		case t.protocol == resp.RESP3 || bool(value):
			out.Flag(bool(value))
		default:
			out.Null()
		}
	case *lua.LTable:
		if !t.writeScalar(out, value) {
			t.writeAggregate(out, value, depth+1)
		}
	default:
		out.Null()
	}
}

// reserve doubles the buffer, since append would copy a large reply many times over.
func (b *budget) reserve(out *resp.Writer, bytes int) {
	b.allocate(2 * bytes)
	if !out.Discard && bytes > cap(out.Buf)-len(out.Buf) {
		out.Buf = slices.Grow(out.Buf, max(bytes, len(out.Buf)))
	}
}

// writeScalar reports whether table stands for a single reply, which it has then written.
func (t *thread) writeScalar(out *resp.Writer, table *lua.LTable) bool {
	if text, ok := t.textField(out, table, "err"); ok {
		out.Value(resp.Value{Kind: resp.KindError, Text: text})
		return true
	}
	if text, ok := t.textField(out, table, "ok"); ok {
		out.Status(text)
		return true
	}
	if f, ok := table.RawGetString("double").(lua.LNumber); ok {
		t.spend(formatSteps)
		out.Double(float64(f))
		return true
	}
	if digits, ok := t.textField(out, table, "big_number"); ok {
		if digits = strings.NewReplacer("\r", " ", "\n", " ").Replace(digits); out.Protocol == resp.RESP3 {
			out.Raw("(" + digits + "\r\n")
		} else {
			out.Bulk(digits)
		}
		return true
	}
	verbatim, ok := table.RawGetString("verbatim_string").(*lua.LTable)
	return ok && t.writeVerbatim(out, verbatim)
}

func (t *thread) writeVerbatim(out *resp.Writer, verbatim *lua.LTable) bool {
	format, hasFormat := t.textField(out, verbatim, "format")
	text, hasText := t.textField(out, verbatim, "string")
	switch {
	case !hasFormat || !hasText:
		return false
	case out.Protocol == resp.RESP3:
		text = (format + "   ")[:len("txt")] + ":" + text
		out.Raw(fmt.Sprintf("=%d\r\n%s\r\n", len(text), text))
	default:
		out.Bulk(text)
	}
	return true
}

// textField charges for writing the text out.
func (t *thread) textField(out *resp.Writer, table *lua.LTable, name string) (string, bool) {
	text, ok := table.RawGetString(name).(lua.LString)
	if ok {
		t.reserve(out, replyBytes+len(text))
		t.scan(len(text))
	}
	return string(text), ok
}

func (t *thread) writeAggregate(out *resp.Writer, table *lua.LTable, depth int) {
	if fields, ok := table.RawGetString("map").(*lua.LTable); ok {
		out.Map(t.countEntries(fields))
		for name, value := range t.entries(fields) {
			t.writeReply(out, name, depth)
			t.writeReply(out, value, depth)
		}
		return
	}
	if members, ok := table.RawGetString("set").(*lua.LTable); ok {
		out.Set(t.countEntries(members))
		for member := range t.entries(members) {
			t.writeReply(out, member, depth)
		}
		return
	}
	count := 0
	for table.RawGetInt(count+1) != lua.LNil {
		count++
	}
	t.spend(count / movedValuesPerStep)
	out.Array(count)
	for i := range count {
		t.writeReply(out, table.RawGetInt(i+1), depth)
	}
}

func (t *thread) countEntries(table *lua.LTable) (count int) {
	for range t.entries(table) {
		count++
	}
	return count
}

// writeFailure reports an error that the script did not catch.
func (t *thread) writeFailure(out *resp.Writer, thrown lua.LValue, sha string) {
	message := "ERR unknown error"
	if table, ok := thrown.(*lua.LTable); !ok {
		message = "ERR " + t.describe(thrown)
	} else if text, ok := t.toText(table.RawGetString("err")); ok {
		message = text
	}
	t.scan(len(message))
	message = fmt.Sprintf("%s script: %s, on @%s:%d.", message, sha, chunkName, t.errorLine)
	out.Value(resp.Value{Kind: resp.KindError, Text: message})
}
