package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/park/park/clientlib"
)

const maxTimeout = 45 * time.Second

// A remote is what a verb that talks to a cluster works with.
type remote struct {
	*clientlib.Client
	printer
	config clientlib.Config // that Client was made from, for further connections
}

// configFor reaches one member alone, with the login and TLS that the first URL in --addr may give.
func (r *remote) configFor(address string) clientlib.Config {
	config := r.config
	config.Addrs = []string{address}
	for entry := range strings.FieldsSeq(strings.ReplaceAll(r.config.Addrs[0], ",", " ")) {
		if !strings.Contains(entry, "://") {
			continue
		}
		if given, err := redis.ParseURL(entry); err == nil {
			config.Username, config.Password = cmp.Or(given.Username, config.Username), cmp.Or(given.Password, config.Password)
			if given.TLSConfig != nil && config.TLS == nil {
				config.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
			}
			break
		}
	}
	return config
}

// clientCommand makes command a verb that talks to a cluster. It gains --json and the connection
// flags, and action gets a connected client and a context that ends on Ctrl-C or SIGTERM.
func clientCommand(command *cobra.Command, action func(ctx context.Context, r *remote, args []string) error) *cobra.Command {
	var options connectionOptions
	var r remote
	command.Flags().SortFlags = false
	r.declare(command.Flags())
	options.declare(command.Flags())
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if r.config, err = options.config(); err != nil {
			return err
		}
		ctx, stop := interruptible(command.Context())
		defer stop()
		if r.Client, err = r.config.Connect(ctx); err == nil {
			err = action(ctx, &r, args)
			if err := r.Close(); err != nil {
				warn(err)
			}
		}
		if errors.Is(err, clientlib.ErrAuth) && r.config.Password == "" {
			return fmt.Errorf("%w (set PARK_PASSWORD, or give --password-file)", err)
		}
		if errors.Is(err, context.Canceled) && ctx.Err() != nil && !errors.Is(err, clientlib.ErrUncertain) {
			return context.Cause(ctx)
		}
		return err
	}
	return command
}

// connectionOptions say how to reach a cluster. Each flag has a PARK_ variable.
type connectionOptions struct {
	flags                          *pflag.FlagSet
	addr, user, passwordFile, root string
	secure                         bool
	timeout                        time.Duration
}

func (o *connectionOptions) declare(flags *pflag.FlagSet) {
	o.flags = pflag.NewFlagSet("connection", pflag.ContinueOnError)
	o.flags.SortFlags = false
	o.flags.StringVar(&o.addr, "addr", clientlib.DefaultAddr, "`HOST:PORT,...` of members, or redis:// or rediss:// URLs (PARK_ADDR)")
	o.flags.StringVar(&o.user, "user", "", "`name` to log in with (PARK_USER)")
	o.flags.StringVar(&o.passwordFile, "password-file", "", "`file` that holds the password, in place of PARK_PASSWORD")
	o.flags.BoolVar(&o.secure, "tls", false, "use TLS, and trust the system's authorities (PARK_TLS)")
	o.flags.StringVar(&o.root, "tls-ca", "", "use TLS, and trust the authority in this PEM `file` (PARK_TLS_CA)")
	o.flags.DurationVar(&o.timeout, "timeout", 15*time.Second, "how long a request goes on trying members (PARK_TIMEOUT)")
	flags.AddFlagSet(o.flags)
}

func (o *connectionOptions) config() (config clientlib.Config, err error) {
	if err := flagsFromEnvironment(o.flags); err != nil {
		return config, usageError{err}
	}
	if o.timeout <= 0 || o.timeout > maxTimeout {
		return config, usagef("--timeout must be above 0 and at most %v, not %v", maxTimeout, o.timeout)
	}
	config = clientlib.Config{Addrs: []string{o.addr}, Username: o.user, Timeout: o.timeout}
	if config.Password, err = readSecret("PARK_PASSWORD", o.passwordFile); err != nil {
		return config, err
	}
	if o.secure || o.root != "" {
		config.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if o.root != "" {
		pem, err := os.ReadFile(o.root)
		if err != nil {
			return config, fmt.Errorf("--tls-ca: %w", err)
		}
		if config.TLS.RootCAs = x509.NewCertPool(); !config.TLS.RootCAs.AppendCertsFromPEM(pem) {
			return config, fmt.Errorf("--tls-ca: %s holds no PEM certificate", o.root)
		}
	}
	return config, nil
}
