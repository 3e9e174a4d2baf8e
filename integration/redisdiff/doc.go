// Package redisdiff tests Park's plain Redis commands, against a real redis-server where that has them.
package redisdiff
