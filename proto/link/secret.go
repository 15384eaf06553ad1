// Package link connects the processes of a cluster: with mutual TLS if they
// share a secret, and otherwise on loopback alone.
package link

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A Secret is what every member and client of one cluster holds. Its one
// certificate signs itself, and serves both ends of each connection. A nil
// Secret is none.
type Secret struct {
	tls    *tls.Config
	gossip []byte
}

const serverName, certificateFile, keyFile, gossipFile = "cofactor", "tls.crt", "tls.key", "gossip.key"

// MakeSecret writes a new secret in a folder that has none.
func MakeSecret(folder string) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: serverName}, DNSNames: []string{serverName},
		NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(10, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(err, keyErr, os.MkdirAll(folder, 0o700)); err != nil {
		return err
	}
	gossip := make([]byte, 32)
	_, _ = rand.Read(gossip) // It never fails.
	files := map[string][]byte{
		certificateFile: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		keyFile:         pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		gossipFile:      []byte(hex.EncodeToString(gossip) + "\n"),
	}
	for name := range files {
		if _, err := os.Lstat(filepath.Join(folder, name)); err == nil {
			return fmt.Errorf("%s already holds a secret; choose a new folder", folder)
		}
	}
	for name, contents := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), contents, 0o600))
	}
	return err
}

// LoadSecret reads the secret in a folder. With no folder there is none.
func LoadSecret(folder string) (*Secret, error) {
	if folder == "" {
		return nil, nil
	}
	fail := func(err error) (*Secret, error) {
		return nil, fmt.Errorf("--secret must be a folder that cofactor secret wrote: %w", err)
	}
	pair, err := tls.LoadX509KeyPair(filepath.Join(folder, certificateFile), filepath.Join(folder, keyFile))
	if err != nil {
		return fail(err)
	}
	text, err := os.ReadFile(filepath.Join(folder, gossipFile))
	if err != nil {
		return fail(err)
	}
	gossip, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(gossip) != 32 {
		return fail(errors.New(gossipFile + " is damaged"))
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(pair.Leaf)
	return &Secret{&tls.Config{
		Certificates: []tls.Certificate{pair}, RootCAs: trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
		ServerName: serverName, MinVersion: tls.VersionTLS13,
	}, gossip}, nil
}

// Allow checks an address that a flag gave. Without a secret it must be on loopback.
func (s *Secret) Allow(flag, address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("%s must be HOST:PORT, which %s is not", flag, address)
	} else if ip, _ := netip.ParseAddr(host); s != nil || host == "localhost" || ip.IsLoopback() {
		return nil
	}
	return fmt.Errorf("%s %s is beyond this machine's loopback, which needs a secret. Make one:\n  cofactor secret --out DIR\n"+
		"then copy DIR to each machine, and add --secret DIR to each command", flag, address)
}
