// Package migration tests --upstream and park cutover against a real redis-server.
package migration
