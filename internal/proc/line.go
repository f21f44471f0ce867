package proc

import (
	"errors"
	"net"
	"os"
	"syscall"
)

// Line returns a connection, and its other end as a file to hand to a child.
func Line() (line *net.UnixConn, far *os.File, err error) {
	near, far, err := SocketPair()
	if err != nil {
		return nil, nil, err
	}
	line, err = LineFrom(near)
	if err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	return line, far, nil
}

// LineFrom takes over one end of a socket pair.
func LineFrom(end *os.File) (*net.UnixConn, error) {
	defer end.Close()
	conn, err := net.FileConn(end)
	if err != nil {
		return nil, err
	}
	line, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errors.Join(errors.New("not a Unix socket"), conn.Close())
	}
	return line, nil
}

// ReceiveFile reads a message of at most this many bytes, and the open file that
// came with it, if one did.
func ReceiveFile(line *net.UnixConn, most int) (message string, file *os.File, err error) {
	data := make([]byte, most)
	control := make([]byte, syscall.CmsgSpace(4))
	dataSize, controlSize, _, _, err := line.ReadMsgUnix(data, control)
	if err != nil {
		return "", nil, err
	}
	message = string(data[:dataSize])
	parts, err := syscall.ParseSocketControlMessage(control[:controlSize])
	if len(parts) != 1 {
		return message, nil, err
	}
	descriptors, err := syscall.ParseUnixRights(&parts[0])
	if err != nil {
		return message, nil, err
	}
	return message, os.NewFile(uintptr(descriptors[0]), message), nil
}
