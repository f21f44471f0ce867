package jsonc

import (
	"maps"
	"slices"
)

// Object hands out the members of an object by key, and knows which of them
// nobody has asked for.
type Object struct {
	Value
	unread map[string]Value
}

// Object reads an object whose members will be taken by key. An absent object
// has none.
func (v Value) Object() Object {
	members := v.Members()
	unread := make(map[string]Value, len(members))
	for _, member := range members {
		unread[member.Name] = member
	}
	return Object{Value: v, unread: unread}
}

// Peek returns a member and leaves it unread. The exact spelling of a key wins
// over any other that the dialect accepts.
func (o Object) Peek(key string) Value {
	if member, found := o.unread[key]; found {
		return member
	}
	if o.doc.AnyCase {
		for _, member := range o.Unread() {
			if o.doc.sameKey(key, member.Name) {
				return member
			}
		}
	}
	return o.memberValue(key, nil)
}

// Take returns a member and marks it as read.
func (o Object) Take(key string) Value {
	member := o.Peek(key)
	delete(o.unread, member.Name)
	return member
}

// Require refuses the object if it lacks one of these members, which must not
// have been taken yet.
func (o Object) Require(keys ...string) {
	for _, key := range keys {
		if member := o.Peek(key); !member.Present() {
			member.Refuse("is missing")
		}
	}
}

// RefuseKey records what is wrong with a member, taken or not.
func (o Object) RefuseKey(key, problem string) { o.memberValue(key, nil).Refuse("%s", problem) }

// Unread returns the members that have not been taken, sorted by name.
func (o Object) Unread() []Value {
	members := make([]Value, 0, len(o.unread))
	for _, name := range slices.Sorted(maps.Keys(o.unread)) {
		members = append(members, o.unread[name])
	}
	return members
}

// RefuseUnread refuses the object if it has a member that has not been taken.
func (o Object) RefuseUnread() {
	for _, member := range o.Unread() {
		member.Refuse("is not a known key")
	}
}
