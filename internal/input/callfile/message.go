package callfile

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

// visitMessage finds the calls of an assistant's message. They may be in a list or among its parts,
// and LangChain keeps them in both, and again in additional_kwargs. The first place that has any
// counts, and the others may hold only copies.
func (f *finder) visitMessage(o object, outer Entry, depth int) error {
	kwargs, _ := objectOf(o.get("additional_kwargs")) // if it cannot be read, checkNoHiddenCall looks at it
	places := []struct {
		values []gjson.Result
		visit  visitor
	}{
		{o.lists("tool_calls", "invalid_tool_calls"), f.visit},
		{o.lists("calls"), f.visit},
		{o.lists("function_call"), f.visit},
		{o.lists("content", "contents", "parts", "blocks"), f.visitPart},
		{kwargs.lists("tool_calls"), f.visit},
		{kwargs.lists("function_call"), f.visit},
	}
	defer func(around callSet) { f.originals = around }(f.originals)
	start := len(f.entries)
	for _, place := range places {
		if len(place.values) > 0 && len(f.entries) > start {
			f.originals = setOf(f.entries[start:])
		}
		if err := place.visit.each(place.values, outer, depth); err != nil {
			return err
		}
	}
	if len(f.entries) > start || f.originals != nil {
		return nil
	}
	return f.checkNoHiddenCall(o)
}

// visitPart reads a part of a message, or an item of a response. It passes over only what is known
// to ask for nothing, since any other part may be a call that its sender expects to run.
func (f *finder) visitPart(part gjson.Result, outer Entry, depth int) error {
	if part.Type == gjson.String || part.Type == gjson.Null {
		return nil
	}
	f.moveTo(part.Index)
	o, err := objectOf(part)
	if err != nil {
		return err
	}
	const advice = " is not understood, and may be a call: remove it, or write it as " + example
	switch kind := kindOfPart(o); {
	case ranByProvider(o):
		f.providerCalls[idOf(o).Str] = true
		return nil
	case kind == "tool_result" && f.providerCalls[idOf(o).Str], len(o) == 0:
		return nil
	case isProseKind(kind):
		return f.checkNoHiddenCall(o)
	case isCallKind(kind), kind == "message":
		return f.visit(part, outer, depth)
	case kind == "tool_result":
		return fmt.Errorf("a part of type %.40q shows that a call has run already: give only the calls that are to run", kindField(o))
	case kind == "":
		return fmt.Errorf("a part with %.40q"+advice, o[0].name)
	}
	return fmt.Errorf("a part of type %.40q"+advice, kindField(o))
}

// checkNoHiddenCall keeps calls in a field that is not read from being taken for no calls.
func (f *finder) checkNoHiddenCall(o object) error {
	i := slices.IndexFunc(o, func(field field) bool { return seemsToHoldCall(field.value, maxWrappers) })
	if i < 0 {
		return nil
	}
	f.moveTo(o[i].value.Index)
	return fmt.Errorf(`%.40q seems to hold a call in a form that is not understood: put it in "tool_calls", as %s`, o[i].name, example)
}

// callSet recognises copies of calls. A copy has the same id, or the same name and arguments, or
// the same name and no id.
type callSet map[callMark]bool

type callMark struct{ id, name, args string }

func setOf(entries []Entry) callSet {
	set := callSet{}
	for _, e := range entries {
		set[callMark{id: e.ID}] = true
		set[callMark{name: e.Name}] = true
		set[callMark{name: e.Name, args: string(e.Args)}] = true
	}
	return set
}

func (s callSet) has(e Entry) bool {
	if e.ID == "" {
		return e.Name != "" && s[callMark{name: e.Name}]
	}
	return s[callMark{id: e.ID}] || s[callMark{name: e.Name, args: string(e.Args)}]
}
