package link

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/go-sockaddr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/cofactor/cofactor/internal/membership"
	"github.com/cofactor/cofactor/proto"
)

// Options are the flags that a coordinator and a worker share.
type Options struct {
	Listen, Gossip string
	// Advertise is the host that others reach it at, if it listens on every interface.
	Advertise string
	// HTTP, if set, is where health and metrics are served.
	HTTP   string
	Join   []string
	Secret *Secret
	Log    *slog.Logger
}

// A Member is a coordinator's or a worker's sockets.
type Member struct {
	Options
	Name string
	// Address is where others call Server.
	Address string
	Server  *grpc.Server
	Metrics *prometheus.Registry
	Pool    *membership.Pool

	listener  net.Listener
	gossip    netip.AddrPort
	advertise netip.Addr
	web       http.Server
}

// NewID returns a short random name.
func NewID(length int) string { return strings.ToLower(rand.Text()[:length]) }

// Open checks the addresses and takes the one to listen on.
func (o Options) Open() (*Member, error) {
	err := cmp.Or(o.Secret.Allow("--listen", o.Listen), o.Secret.Allow("--gossip", o.Gossip))
	for _, seed := range o.Join {
		err = cmp.Or(err, o.Secret.Allow("--join", seed))
	}
	if o.HTTP != "" {
		err = cmp.Or(err, o.Secret.Allow("--http", o.HTTP))
	}
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // Only for people to read.
	m := &Member{Options: o, Name: host + "-" + NewID(6), Server: o.Secret.newServer(), Metrics: prometheus.NewRegistry()}
	m.Metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	listen, err := resolve("--listen", o.Listen)
	if err != nil {
		return nil, err
	} else if m.gossip, err = resolve("--gossip", o.Gossip); err != nil {
		return nil, err
	} else if m.advertise, err = o.advertised(listen.Addr(), m.gossip.Addr()); err != nil {
		return nil, err
	} else if m.listener, err = net.Listen("tcp", listen.String()); err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	ip := listen.Addr()
	if ip.IsUnspecified() {
		ip = m.advertise
	}
	m.Address = netip.AddrPortFrom(ip, uint16(m.listener.Addr().(*net.TCPAddr).Port)).String()
	return m, nil
}

func resolve(flag, address string) (netip.AddrPort, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("%s: %w", flag, err)
	}
	return netip.AddrPortFrom(cmp.Or(resolved.AddrPort().Addr().Unmap(), netip.IPv4Unspecified()), uint16(resolved.Port)), nil
}

// advertised returns the address that stands for every interface.
func (o Options) advertised(listen, gossip netip.Addr) (netip.Addr, error) {
	if !listen.IsUnspecified() && !gossip.IsUnspecified() {
		return listen, nil
	}
	host := o.Advertise
	if host == "" {
		if host, _ = sockaddr.GetPrivateIP(); host == "" {
			return listen, errors.New("this machine has no private address; say where others reach it with --advertise")
		}
	}
	resolved, err := resolve("--advertise", net.JoinHostPort(host, "0"))
	return resolved.Addr(), err
}

// Serve starts answering, once the services are registered with Server. A worker
// keeps trying to join until it is ready.
func (m *Member) Serve(worker bool, ready func() bool) error {
	about, err := protobuf.Marshal(&proto.Member{Protocol: Protocol, Worker: worker, Address: m.Address})
	if err != nil {
		return err
	}
	facts := []any{"name", m.Name, "listen", m.Address}
	if m.HTTP != "" {
		listener, err := net.Listen("tcp", m.HTTP)
		if err != nil {
			return fmt.Errorf("--http: %w", err)
		}
		m.web = http.Server{Handler: m.pages(ready), ReadHeaderTimeout: 10 * time.Second}
		go m.web.Serve(listener) //nolint:errcheck // It ends when it is closed.
		facts = append(facts, "http", listener.Addr().String())
	}
	go m.Server.Serve(m.listener) //nolint:errcheck // As above.
	config := membership.Config{Name: m.Name, Bind: m.gossip, Advertise: m.advertise, Seeds: m.Join, About: about, Settled: ready, Log: m.Log}
	if m.Secret != nil {
		config.Key = m.Secret.gossip
	}
	if m.Pool, err = membership.Join(config); err != nil {
		return err
	}
	m.Log.Info("serving", append(facts, "gossip", m.Pool.Address())...)
	return nil
}

func (m *Member) pages(ready func() bool) http.Handler {
	pages := http.NewServeMux()
	pages.Handle("GET /metrics", promhttp.HandlerFor(m.Metrics, promhttp.HandlerOpts{}))
	pages.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	pages.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	return pages
}

// Close leaves the cluster, and cuts every connection.
func (m *Member) Close() (err error) {
	if m.Pool != nil {
		err = m.Pool.Leave()
	}
	m.Server.Stop()
	_ = m.listener.Close() // Stop has closed it, unless it was never served.
	return errors.Join(err, m.web.Close())
}
