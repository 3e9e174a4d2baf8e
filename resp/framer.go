package resp

import (
	"bytes"
	"fmt"
)

const (
	maxArguments   = 1 << 20
	maxInlineBytes = 64 << 10
	maxHeaderBytes = 24 // "*" or "$", a number, CRLF
)

// A Limit bounds the size of one command.
type Limit struct {
	Bytes int
	Name  string // what the error calls it
}

func (l Limit) exceeded() error {
	return protocolError("the command is larger than %d bytes (%s)", l.Bytes, l.Name)
}

func protocolError(format string, args ...any) error {
	return &Error{Code: Err, Message: "Protocol error: " + fmt.Sprintf(format, args...)}
}

// A framer finds where a command ends. It resumes where it stopped, so a command
// costs the same however it is cut into packets.
type framer struct {
	checked  int // bytes of the command that are known to be well formed
	argsLeft int
}

// frame returns the first command of input as an array of bulk strings, and the
// bytes that it took up. A size of 0 asks for more input; a size with no command
// is a blank to skip. An error leaves the framer able to try again with another limit.
func (f *framer) frame(input []byte, limit Limit) (command []byte, size int, err error) {
	if len(input) == 0 {
		return nil, 0, nil
	}
	if input[0] != byte(KindArray) {
		return f.frameInline(input, limit)
	}
	if f.checked == 0 {
		count, size, ok := parseHeader(input)
		switch {
		case !ok || count > maxArguments:
			return nil, 0, protocolError("invalid multibulk length")
		case count <= 0:
			return nil, size, nil
		}
		f.checked, f.argsLeft = size, count
	}
	for ; f.argsLeft > 0; f.argsLeft-- {
		size, err := frameBulk(input[f.checked:], f.checked, limit)
		if size == 0 {
			return nil, 0, err
		}
		f.checked += size
	}
	size, f.checked = f.checked, 0
	return input[:size], size, nil
}

func frameBulk(input []byte, used int, limit Limit) (size int, err error) {
	if len(input) == 0 {
		return 0, nil
	}
	if input[0] != byte(KindBulk) {
		return 0, protocolError("expected '$', got %q", input[0])
	}
	length, size, ok := parseHeader(input)
	if !ok || length < 0 {
		return 0, protocolError("invalid bulk length")
	}
	if size == 0 {
		return 0, nil
	}
	size += length + len("\r\n")
	switch {
	case used+size > limit.Bytes:
		return 0, limit.exceeded()
	case size > len(input):
		return 0, nil
	case input[size-2] != '\r' || input[size-1] != '\n':
		return 0, protocolError("a bulk string is longer than its stated length")
	}
	return size, nil
}

// parseHeader reads a line such as "*3\r\n". Its size is 0 while the line is incomplete.
func parseHeader(input []byte) (n, size int, ok bool) {
	const maxDigits = 18 // cannot overflow
	sign, digits := 1, 0
	for i := 1; i < min(len(input), maxHeaderBytes); i++ {
		switch b := input[i]; {
		case '0' <= b && b <= '9' && digits < maxDigits:
			n, digits = n*10+int(b-'0'), digits+1
		case b == '-' && i == 1:
			sign = -1
		case b != '\r' || digits == 0 || (sign < 0 && n == 0):
			return 0, 0, false
		case i+1 == len(input):
			return 0, 0, true
		default:
			return sign * n, i + 2, input[i+1] == '\n'
		}
	}
	return 0, 0, true
}

// frameInline rewrites a typed line as an array, since redcon's own inline parser is quadratic.
func (f *framer) frameInline(input []byte, limit Limit) (command []byte, size int, err error) {
	if limit.Bytes > maxInlineBytes {
		limit = Limit{Bytes: maxInlineBytes, Name: "the limit for inline commands"}
	}
	end := bytes.IndexByte(input[f.checked:], '\n')
	if end < 0 {
		if f.checked = len(input); f.checked > limit.Bytes {
			return nil, 0, limit.exceeded()
		}
		return nil, 0, nil
	}
	size = f.checked + end + 1
	if size > limit.Bytes {
		return nil, 0, limit.exceeded()
	}
	words, err := splitInline(string(input[:size]))
	if err != nil {
		return nil, 0, err
	}
	f.checked = 0
	if len(words) == 0 {
		return nil, size, nil
	}
	var w Writer
	w.Strings(words)
	return w.Buf, size, nil
}
