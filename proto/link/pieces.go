package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	protobuf "google.golang.org/protobuf/proto"

	"github.com/cofactor/cofactor/proto"
)

const (
	// PieceBytes is the most data in one gRPC message.
	PieceBytes = 1 << 20
	// MaxMessageBytes bounds a message that comes in pieces. The partial of the widest model is under it.
	MaxMessageBytes = 1 << 30
)

// A Sender is a stream that takes pieces.
type Sender interface{ Send(*proto.Piece) error }

// A Receiver is a stream that gives pieces.
type Receiver interface{ Recv() (*proto.Piece, error) }

// SendAll sends what r holds, up to a piece marked as the last.
func SendAll(stream Sender, r io.Reader) error {
	for size, last := 1<<12, false; !last; size = min(8*size, PieceBytes) {
		data := make([]byte, size) // gRPC may still read a message after Send returns.
		n, err := io.ReadFull(r, data)
		if last = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !last {
			return err
		} else if err := stream.Send(&proto.Piece{Data: data[:n], Last: last}); err != nil {
			return err
		}
	}
	return nil
}

// NewReader returns a reader of what one [SendAll] sent.
func NewReader(stream Receiver) io.Reader { return &reader{stream: stream} }

type reader struct {
	stream Receiver
	data   []byte
	last   bool
}

var errCut = errors.New("the stream was cut short")

func (r *reader) Read(p []byte) (int, error) {
	for len(r.data) == 0 {
		if r.last {
			return 0, io.EOF
		}
		piece, err := r.stream.Recv()
		if errors.Is(err, io.EOF) {
			return 0, errCut
		} else if err != nil {
			return 0, err
		}
		r.data, r.last = piece.Data, piece.Last
	}
	n := copy(p, r.data)
	r.data = r.data[n:]
	return n, nil
}

// Send sends a message of any size.
func Send(stream Sender, m protobuf.Message) error {
	wire, err := protobuf.Marshal(m)
	if err != nil {
		return err
	}
	return sendBytes(stream, wire)
}

func sendBytes(stream Sender, wire []byte) (err error) {
	for last := false; !last && err == nil; {
		n := min(len(wire), PieceBytes)
		last = n == len(wire)
		err, wire = stream.Send(&proto.Piece{Data: wire[:n], Last: last}), wire[n:]
	}
	return err
}

// Receive receives what [Send] sent, if it has at most limit bytes.
func Receive(stream Receiver, m protobuf.Message, limit int64) error {
	wire, err := io.ReadAll(io.LimitReader(NewReader(stream), limit+1))
	if err != nil {
		return err
	} else if int64(len(wire)) > limit {
		return fmt.Errorf("a message is over the limit of %d MiB", limit>>20)
	}
	return protobuf.Unmarshal(wire, m)
}

// A Conversation is one end of a stream between a coordinator and a worker. Each
// end speaks several times a lease, and gives the other up after a silent one.
type Conversation struct {
	stream interface {
		Sender
		Receiver
	}
	heard atomic.Bool
	lease atomic.Int64

	mu     sync.Mutex
	queue  [][]byte
	err    error
	posted chan struct{}
}

// NewConversation returns a Conversation that has yet to run.
func NewConversation[S interface {
	Sender
	Receiver
}](stream S, lease time.Duration) *Conversation {
	c := &Conversation{stream: stream, posted: make(chan struct{}, 1)}
	c.SetLease(lease)
	return c
}

// SetLease changes the lease.
func (c *Conversation) SetLease(lease time.Duration) { c.lease.Store(int64(lease)) }

// Post queues a message as it is now. It never waits.
func (c *Conversation) Post(m protobuf.Message) {
	wire, err := protobuf.Marshal(m)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue, c.err = append(c.queue, wire), errors.Join(c.err, err)
	select {
	case c.posted <- struct{}{}:
	default:
	}
}

// Recv counts every piece as a sign of life, however long its message.
func (c *Conversation) Recv() (*proto.Piece, error) {
	defer c.heard.Store(true)
	return c.stream.Recv()
}

func (c *Conversation) speak(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-c.posted:
		}
		c.mu.Lock()
		queue, err := c.queue, c.err
		c.queue = nil
		c.mu.Unlock()
		for i := 0; i < len(queue) && err == nil; i++ {
			err = sendBytes(c.stream, queue[i])
		}
		if err != nil && !errors.Is(err, io.EOF) { // After io.EOF, receiving gives the cause.
			return err
		}
	}
}

// Converse hands each message that comes to handle, in turn, until the stream
// breaks or falls silent. The caller must then end the stream.
func Converse[M any, P interface {
	*M
	protobuf.Message
}](ctx context.Context, c *Conversation, handle func(P) error) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	messages := make(chan P)
	go func() { end(c.speak(ctx)) }()
	go func() {
		for ctx.Err() == nil {
			m := P(new(M))
			if err := Receive(c, m, MaxMessageBytes); err != nil {
				end(err)
			}
			select {
			case messages <- m:
			case <-ctx.Done():
			}
		}
	}()
	// Counting beats, and not time, a process that was itself paused does not blame the other.
	const beats = 5
	pulse := func() <-chan time.Time { return time.After(min(time.Second, time.Duration(c.lease.Load())/beats)) }
	for silence, beat := time.Duration(0), pulse(); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case m := <-messages:
			if ctx.Err() == nil {
				if err := handle(m); err != nil {
					return err
				}
			}
		case <-beat:
			lease := time.Duration(c.lease.Load())
			if silence += min(time.Second, lease/beats); c.heard.Swap(false) {
				silence = 0
			} else if silence >= lease {
				return fmt.Errorf("silent for %v", lease)
			}
			c.Post(&proto.Nothing{})
			beat = pulse()
		}
	}
}
