package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/raft"

	"github.com/park/park/commands"
	"github.com/park/park/fsm"
	"github.com/park/park/internal/cluster/disk"
	"github.com/park/park/internal/cluster/peer"
	"github.com/park/park/internal/keyspace"
)

// Restore makes a new or empty directory start a cluster from the state that load
// returns, and returns that state's position. Nothing changes if load fails.
func Restore(path string, load func() (*keyspace.Store, error)) (keyspace.Position, error) {
	if err := disk.CheckEmpty(path); err != nil {
		return keyspace.Position{}, err
	}
	store, err := load()
	if err != nil {
		return keyspace.Position{}, err
	}
	defer store.Close()
	return store.Position(), disk.SeedEmpty(path, state{store}.Encode)
}

// A Survivor is what a stopped member knows.
type Survivor struct {
	Name     string
	Position keyspace.Position
}

// Recover makes a stopped member's directory start a cluster of its own, if confirm
// agrees. Its whole log counts, since any entry may have been acknowledged.
func Recover(path string, confirm func(Survivor) error) (err error) {
	if !disk.HoldsMember(path) && !disk.HoldsSeed(path) {
		return fmt.Errorf("%s is not a Park data directory", path)
	}
	dir, err := disk.Open(path, "", DefaultName)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	store := keyspace.New()
	defer store.Close()
	switch err := replayWhole(dir, store); {
	case err != nil:
		return err
	case store.Position().Index == 0:
		return fmt.Errorf("the member in %s never received any data", path)
	}
	if err := confirm(Survivor{dir.Identity.Name, store.Position()}); err != nil {
		return err
	}
	return dir.Seed(state{store}.Encode)
}

func replayWhole(dir *disk.Dir, store *keyspace.Store) error {
	machine := fsm.New(store, commands.NewTable(), commands.Member{})
	return dir.Replay(store.Restore, func(log *raft.Log) error {
		if log.Type != raft.LogCommand {
			return nil
		}
		entry, err := fsm.DecodeEntry(log.Data)
		if err == nil {
			machine.Apply(log.Index, log.Term, &entry)
		}
		return err
	})
}

type state struct{ store *keyspace.Store }

func (s state) Encode(w io.Writer) error {
	snapshot := s.store.Snapshot()
	defer snapshot.Release()
	return snapshot.Encode(w)
}

// plantSeed finishes a restore or a recovery. It is left to the first start, which knows
// the member's name and address, and comes after the old cluster's last token.
func plantSeed(config *Config) error {
	if !disk.HoldsSeed(config.DataDir) {
		return nil
	}
	if err := checkAlone(config); err != nil {
		return err
	}
	s := seedling{state{keyspace.New()}, config}
	defer s.store.Close()
	if err := disk.Plant(config.DataDir, config.Name, DefaultName, s); err != nil {
		return err
	}
	config.Logger.Info("starting a new cluster from restored data", "revision", s.store.Position().Revision)
	return nil
}

// checkAlone keeps members with the same flags from serving as two clusters.
func checkAlone(config *Config) error {
	if config.Observer {
		return errors.New("restored data starts a new cluster, which needs this member's vote: leave out --observer")
	}
	for _, contact := range config.contacts() {
		conn, welcome, err := config.Gate.Dial(context.Background(), contact.Address.Peer, peer.Hello{Purpose: peer.Probe})
		if err != nil {
			continue
		}
		if _ = conn.Close(); welcome.Cluster != "" {
			return fmt.Errorf("restored data starts a new cluster, but %s is running in another; "+
				"keep the data of one member, and start the others on empty directories", contact.Address.Client)
		}
	}
	return nil
}

// A seedling implements disk.Seedling.
type seedling struct {
	state
	config *Config
}

func (s seedling) Load(seed io.Reader) error {
	if err := s.store.Restore(seed); err != nil {
		return err
	}
	// No cluster takes a million revisions a second, so none has overtaken the time in
	// microseconds: not the old one, nor another that was restored from the same backup.
	floor := max(time.Now().UnixMicro(), s.store.Position().Wall*1000)
	commands.NewExecutor(s.config.Table, commands.Member{}).StartOver(s.store, floor)
	s.store.Update(func(tx *keyspace.Tx) { tx.Index = disk.SeedIndex })
	return nil
}

func (s seedling) Members(id disk.Identity) raft.Configuration {
	address := s.config.Advertise
	return votersOf(peer.Member{ID: peer.NewID(id.Name, id.Random), Client: address.Client, Peer: address.Peer})
}
