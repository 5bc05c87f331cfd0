package emulator

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"
)

// TransportURL is a base URL to use with [Server.Transport]. Its host can never
// resolve, so a request that misses the transport goes nowhere.
const TransportURL = "https://" + transportHost + "/mcp"

const transportHost = "emulator.invalid"

// Listen serves on a loopback address such as "127.0.0.1:0", which is also what
// an empty one means. It returns the base URL, ending in /mcp, and a function
// that closes the listener and every connection.
func (s *Server) Listen(addr string) (url string, stop func(), err error) {
	if addr, err = loopbackAddress(addr); err != nil {
		return "", nil, err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return "", nil, err
	}
	server := &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // it always ends in an error
	stop = func() {
		_ = server.Close()
		serving.Wait()
	}
	return "http://" + listener.Addr().String() + "/mcp", stop, nil
}

func loopbackAddress(addr string) (string, error) {
	if addr == "" {
		addr = "127.0.0.1:0"
	}
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return "", fmt.Errorf("the emulator needs an address such as 127.0.0.1:8000: %w", err)
	}
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if ip, err := netip.ParseAddr(host); err != nil || !ip.IsLoopback() {
		return "", fmt.Errorf("the emulator listens only on loopback, such as 127.0.0.1:%s, and not on %q", port, addr)
	}
	return net.JoinHostPort(host, port), nil
}

// Transport serves requests for any host inside the process, with no socket. Each
// gets a pipe to a real HTTP server, so streams, cancellation and faults work as on one.
func (s *Server) Transport() http.RoundTripper {
	dial := func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		_ = http.Serve(&pipeListener{conn: server}, s) // it returns at once, and leaves the pipe served
		return client, nil
	}
	return &http.Transport{DialContext: dial, DialTLSContext: dial, DisableKeepAlives: true}
}

// A pipeListener accepts one connection.
type pipeListener struct {
	conn     net.Conn
	accepted bool
}

func (l *pipeListener) Accept() (net.Conn, error) {
	if l.accepted {
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *pipeListener) Addr() net.Addr { return l.conn.LocalAddr() }

func (l *pipeListener) Close() error { return nil }
