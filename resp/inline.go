package resp

import (
	"strconv"
	"strings"
)

const blanks = " \t\r\n\v\f"

// splitInline cuts a typed line into words, with redis-cli's rules for quoting.
func splitInline(line string) ([]string, error) {
	var words []string
	for line = strings.TrimLeft(line, blanks); line != ""; line = strings.TrimLeft(line, blanks) {
		end := strings.IndexAny(line, blanks+`"'`)
		if end < 0 {
			end = len(line)
		}
		word := line[:end]
		if line = line[end:]; line != "" && !isBlank(line[0]) {
			quoted, rest, ok := unquote(line)
			if !ok || (rest != "" && !isBlank(rest[0])) {
				return nil, protocolError("unbalanced quotes in request")
			}
			word, line = word+quoted, rest
		}
		words = append(words, word)
	}
	if isHTTP(words) {
		// A web page can make a browser post commands to a port on loopback.
		return nil, protocolError("this port speaks the Redis protocol, not HTTP")
	}
	return words, nil
}

func isBlank(b byte) bool { return strings.IndexByte(blanks, b) >= 0 }

func isHTTP(words []string) bool {
	if len(words) == 0 {
		return false
	}
	switch strings.ToUpper(words[0]) {
	case "POST", "HOST:":
		return true
	case "GET", "HEAD", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH", "PRI":
		return len(words) == 3 && strings.HasPrefix(words[2], "HTTP/")
	}
	return false
}

// unquote reads the quoted text at the start of line.
func unquote(line string) (text, rest string, ok bool) {
	quote := line[0]
	var out []byte
	for i := 1; i < len(line); i++ {
		b := line[i]
		if b == quote {
			return string(out), line[i+1:], true
		}
		if b == '\\' && i+1 < len(line) && (quote == '"' || line[i+1] == '\'') {
			var size int
			b, size = unescape(line[i+1:])
			i += size
		}
		out = append(out, b)
	}
	return "", "", false
}

// unescape reads what follows a backslash.
func unescape(text string) (b byte, size int) {
	if text[0] == 'x' && len(text) >= 3 {
		if n, err := strconv.ParseUint(text[1:3], 16, 8); err == nil {
			return byte(n), 3
		}
	}
	if i := strings.IndexByte("nrtba", text[0]); i >= 0 {
		return "\n\r\t\b\a"[i], 1
	}
	return text[0], 1
}
