// Package acl holds users, and what each may do.
package acl

import "strings"

// Rights is a set of things that a user may do to a key, domain or lock.
type Rights uint8

// The five rights.
const (
	Create Rights = 1 << iota
	Read
	Write
	Delete
	Admin

	All = Create | Read | Write | Delete | Admin
)

type rightsLetter struct {
	letter byte
	rights Rights
}

// rightsLetters keeps W as wide as Redis has it, so U stands for Write alone.
func rightsLetters() []rightsLetter {
	return []rightsLetter{{'R', Read}, {'W', Create | Write | Delete}, {'C', Create}, {'U', Write}, {'D', Delete}, {'A', Admin}}
}

func parseRights(letters string) (rights Rights, ok bool) {
	letters = strings.ToUpper(letters)
	for _, l := range rightsLetters() {
		if strings.IndexByte(letters, l.letter) >= 0 {
			rights |= l.rights
			letters = strings.ReplaceAll(letters, string(l.letter), "")
		}
	}
	return rights, rights != 0 && letters == ""
}

// String returns the letters that stand between % and ~ in a rule.
func (r Rights) String() string {
	var letters []byte
	for _, l := range rightsLetters() {
		if r&l.rights == l.rights {
			letters, r = append(letters, l.letter), r&^l.rights
		}
	}
	return string(letters)
}
