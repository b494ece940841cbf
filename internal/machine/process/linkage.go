package process

import (
	"github.com/profpipe/profpipe/internal/machine/callchain"
	"github.com/profpipe/profpipe/internal/machine/unwind"
	"github.com/profpipe/profpipe/wire"
)

// Link tells how the entry after a frame was found, and so whether it can be trusted to be the caller.
type Link uint8

// The kinds of link.
const (
	ExactLink        Link = iota // by rules, by the hardware, or there is no such entry
	FramePointerLink             // by the frame pointer, which is right if the code keeps one
	DoubtfulLink                 // by a guess
)

// Role is what a frame tells about the call chain that it is in. It is decided once, when the frame is defined.
type Role struct {
	Linkage unwind.Linkage
	// Mapped is unset for an address that lies in no code, as in the rubbish at the end of a chain.
	Mapped bool
	// InCLibrary is [callchain.InCLibrary].
	InCLibrary bool
}

// RoleOf returns the role of a user frame that was defined with a FramePointerLink.
func (v *View) RoleOf(frame wire.FrameID) Role {
	if int(frame) >= len(v.roles) {
		return Role{}
	}
	return v.roles[frame]
}

func (v *View) setRole(frame wire.FrameID, role Role) {
	if missing := int(frame) + 1 - len(v.roles); missing > 0 {
		v.roles = append(v.roles, make([]Role, missing)...)
	}
	v.roles[frame] = role
}

// defineLinked defines a user frame, and puts its caller in doubt if the link may have skipped it.
func (v *View) defineLinked(r *region, frame wire.Frame, link Link) wire.FrameID {
	var role Role
	frame.CallerInDoubt = link == DoubtfulLink
	if link == FramePointerLink && r != nil && r.file.nature != notToBeNamed {
		role = Role{Mapped: true, InCLibrary: callchain.InCLibrary(r.file.Path)}
		if table := v.tableOf(r.file); table != nil {
			offset := frame.Address.Value - r.start + r.offset
			role.Linkage = table.LinkageAt(unwind.Frame{Address: offset, Return: frame.Return})
		}
		switch role.Linkage {
		case unwind.Frameless, unwind.InLinkRegister:
			frame.CallerInDoubt = true
		case unwind.UnknownLinkage:
			frame.CallerInDoubt = !frame.Return && r.file.nature == onDisk
		default:
		}
	}
	id := v.define(r, frame)
	if link == FramePointerLink {
		v.setRole(id, role)
	}
	return id
}

// FunctionName returns the name of the function at an address of a file, also where frames get no names, or "".
func (v *View) FunctionName(address uint64, mode wire.Mode) string {
	r := v.region(address, mode)
	if r == nil || r.belowAnchor {
		return ""
	}
	symbols := v.symbolsOf(r.file)
	if symbols == nil {
		return ""
	}
	return symbols.NameAt(address - r.start + r.offset)
}
