// Package membership tells the processes of a cluster of one another, by gossip.
package membership

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

// A Config describes one member.
type Config struct {
	// Name must be new: a known name at a new address stays unseen for a minute.
	Name string
	Bind netip.AddrPort
	// Advertise is where others reach it, if it binds every interface.
	Advertise netip.Addr
	// Seeds are the gossip addresses of other members. They are resolved anew each time.
	Seeds []string
	// Key, if set, encrypts all gossip.
	Key []byte
	// About is what others are told of it, in at most 512 bytes.
	About []byte
	// Settled reports whether it has found who it needs. Until then it joins often.
	Settled func() bool
	Log     *slog.Logger
}

// A Pool is one member's view of the cluster.
type Pool struct {
	// Changed is signalled after Members changes.
	Changed chan struct{}

	config  Config
	list    *memberlist.Memberlist
	stop    context.CancelFunc
	mu      sync.Mutex
	members map[string][]byte
}

// Join starts to gossip.
func Join(c Config) (*Pool, error) {
	p := &Pool{Changed: make(chan struct{}, 1), config: c, members: map[string][]byte{}}
	settings := memberlist.DefaultLANConfig()
	settings.Name, settings.Label, settings.SecretKey = c.Name, "cofactor", c.Key
	settings.BindAddr, settings.BindPort = c.Bind.Addr().String(), int(c.Bind.Port())
	if settings.AdvertisePort = settings.BindPort; c.Bind.Addr().IsUnspecified() {
		settings.AdvertiseAddr = c.Advertise.String()
	}
	settings.Delegate, settings.Events = (*delegate)(p), (*delegate)(p)
	settings.Logger, settings.TCPTimeout = slog.NewLogLogger(c.Log.Handler(), slog.LevelDebug), 3*time.Second
	var err error
	if p.list, err = memberlist.Create(settings); err != nil {
		return nil, fmt.Errorf("--gossip: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	p.stop = stop
	go p.keepJoining(ctx)
	return p, nil
}

// keepJoining goes on for ever, because a long partition does not heal by itself.
func (p *Pool) keepJoining(ctx context.Context) {
	var joined, warned time.Time
	for ; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
		if p.config.Settled() && time.Since(joined) < 30*time.Second {
			continue
		}
		joined = time.Now()
		if err := p.join(ctx); err != nil && !p.config.Settled() && time.Since(warned) > time.Minute {
			warned = time.Now()
			p.config.Log.Warn("cannot join yet: is the coordinator's --gossip at --join, with the same --secret?", "cause", err)
		}
	}
}

// join tries all the seeds' addresses at once, and returns one of the errors.
func (p *Pool) join(ctx context.Context) (err error) {
	var addresses []string
	for _, seed := range p.config.Seeds {
		host, port, _ := net.SplitHostPort(seed)
		ips, failed := net.DefaultResolver.LookupHost(ctx, host)
		for _, ip := range ips[:min(len(ips), 8)] {
			addresses = append(addresses, net.JoinHostPort(ip, port))
		}
		if failed != nil {
			err = failed
		}
	}
	errs := make(chan error)
	for _, address := range addresses {
		go func() {
			_, err := p.list.Join([]string{address})
			errs <- err
		}()
	}
	for range addresses {
		if failed := <-errs; failed != nil {
			err = failed
		}
	}
	return err
}

// Address returns where this member gossips.
func (p *Pool) Address() string { return p.list.LocalNode().Address() }

// Members returns what is told of each live member, by name.
func (p *Pool) Members() map[string][]byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.members)
}

// Leave says goodbye, so that the others need not take it for a crash.
func (p *Pool) Leave() error {
	p.stop()
	_ = p.list.Leave(time.Second) // Then they find out for themselves.
	return p.list.Shutdown()
}

// A delegate is a Pool as memberlist calls it, with its own lock held.
type delegate Pool

func (d *delegate) NodeMeta(int) []byte             { return d.config.About }
func (d *delegate) NotifyMsg([]byte)                {}
func (d *delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (d *delegate) LocalState(bool) []byte          { return nil }
func (d *delegate) MergeRemoteState([]byte, bool)   {}
func (d *delegate) NotifyJoin(n *memberlist.Node)   { d.set(n.Name, n.Meta) }
func (d *delegate) NotifyUpdate(n *memberlist.Node) { d.set(n.Name, n.Meta) }
func (d *delegate) NotifyLeave(n *memberlist.Node)  { d.set(n.Name, nil) }

func (d *delegate) set(name string, about []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.members[name] = about; about == nil {
		delete(d.members, name)
	}
	select {
	case d.Changed <- struct{}{}:
	default:
	}
}
