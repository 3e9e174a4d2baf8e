// Package operations tests what an operator does to real park processes: changing
// members, backing up, restoring, recovering, and running out of disk.
package operations
