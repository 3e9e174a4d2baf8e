// Package acl holds users, and what each may do.
package acl

// DefaultUser is who a connection is until it logs in as someone else.
const DefaultUser = "default"

// Rights is a set of things that a user may do to a key, domain or lock.
type Rights uint8

// The five rights.
const (
	Create Rights = 1 << iota
	Read
	Write
	Delete
	Admin
)
