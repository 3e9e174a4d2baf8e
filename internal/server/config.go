package server

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/park/park/commands"
	"github.com/park/park/internal/cluster"
	"github.com/park/park/internal/cluster/peer"
)

// maxCommandBytes is the highest --max-command whose commands fit in a log entry.
const maxCommandBytes = 32 << 20

// Config describes one member. Start from DefaultConfig.
type Config struct {
	Name    string
	DataDir string
	// Listen and Advertise are HOST:PORT or HOST:PORT@PEERPORT.
	Listen    string
	Advertise string
	Founders  []cluster.Contact
	Join      []cluster.Contact
	Observer  bool

	Password      string // the default user's
	ClusterSecret string
	TLS           TLSFiles
	// Upstream is the Redis that answers plain commands until the cutover, or nil.
	Upstream *redis.Options

	Limits          commands.Limits
	CommandBytes    int64
	SubscriberBytes int64
	HistoryBytes    int64
	SnapshotBytes   int64
	Connections     int
	LoginTimeout    time.Duration
	FailureTimeout  time.Duration

	Version string
	Logger  *slog.Logger
}

// DefaultConfig describes one durable server on loopback.
func DefaultConfig() Config {
	return Config{
		DataDir: "park-data", Listen: "127.0.0.1:7379",
		Limits:       commands.Limits{NameBytes: 1 << 10, ValueBytes: 1 << 20, DataBytes: 2 << 30},
		CommandBytes: 16 << 20, SubscriberBytes: 32 << 20, HistoryBytes: 16 << 20, SnapshotBytes: 32 << 20,
		Connections: 10_000, LoginTimeout: 30 * time.Second, FailureTimeout: 250 * time.Millisecond,
		Version: "dev", Logger: slog.Default(),
	}
}

func (c *Config) check() error {
	if c.Name != "" {
		if err := peer.CheckName(c.Name); err != nil {
			return err
		}
	}
	switch {
	case c.DataDir == "":
		return errors.New("--data is empty")
	case len(c.Founders) > 0 && len(c.Join) > 0:
		return errors.New("--cluster and --join cannot be combined")
	case len(c.Founders)+len(c.Join) > 0 && c.Name == "":
		return errors.New("a member of a cluster needs --name")
	case len(c.Founders) > 0 && c.ownEntry() == nil:
		return fmt.Errorf("--cluster does not list this member, %s", c.Name)
	case c.Observer && len(c.Join) == 0:
		return errors.New("--observer needs --join")
	case c.CommandBytes > maxCommandBytes:
		return fmt.Errorf("--max-command can be at most %d bytes", maxCommandBytes)
	case c.Connections < 1:
		return errors.New("--max-connections must be at least 1")
	case c.LoginTimeout <= 0:
		return errors.New("--login-timeout must be above 0")
	case c.FailureTimeout < 100*time.Millisecond:
		return errors.New("--failure-timeout must be at least 100ms")
	}
	return nil
}

func (c *Config) ownEntry() *cluster.Contact {
	if i := slices.IndexFunc(c.Founders, func(f cluster.Contact) bool { return f.Name == c.Name }); i >= 0 {
		return &c.Founders[i]
	}
	return nil
}
