package cli

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"apnea/internal/ops"
	"apnea/internal/reply"
)

// bind makes the command of an operation.
func bind[Req any, Res reply.Result](a *app, op ops.Op[Req, Res]) *cobra.Command {
	return command(op.Doc, func(ctx context.Context, req Req) { call(ctx, a, op, req) })
}

// call runs an operation and prints its reply.
func call[Req any, Res reply.Result](ctx context.Context, a *app, op ops.Op[Req, Res], req Req) {
	a.withSession(ctx, nil, func(ctx context.Context, s *ops.Session) (reply.Result, error) { return op.Run(s, ctx, req) })
}

// command makes a command whose arguments and flags fill a Req, by the tags of
// its fields and of the structs that it embeds:
//
//	arg:"NAME"      one argument, or for a []string all that are left
//	arg:"NAME..."   all that are left, joined by spaces
//	flag:"name,n"   a flag and its shorthand; a pointer stays nil unless given
func command[Req any](doc ops.Doc, run func(context.Context, Req)) *cobra.Command {
	cmd := &cobra.Command{Use: doc.Use, Short: doc.Short, Example: indent(doc.Example)}
	if doc.Long != "" {
		cmd.Long = doc.Short + ".\n\n" + doc.Long
	}
	var req Req
	var positional []argument
	request := reflect.ValueOf(&req).Elem()
	for _, field := range reflect.VisibleFields(request.Type()) {
		if name, isArg := field.Tag.Lookup("arg"); isArg {
			positional = append(positional, argument{request.FieldByIndex(field.Index), strings.HasSuffix(name, "...")})
		} else if names, isFlag := field.Tag.Lookup("flag"); isFlag {
			name, short, _ := strings.Cut(names, ",")
			value := flagValue{request.FieldByIndex(field.Index)}
			if flag := cmd.Flags().VarPF(value, name, short, field.Tag.Get("help")); value.Type() == "bool" {
				flag.NoOptDefVal = "true"
			}
		}
	}
	cmd.Args = func(_ *cobra.Command, args []string) error { return fill(positional, args) }
	cmd.Run = func(cmd *cobra.Command, _ []string) {
		ctx, stop := interruptible(cmd)
		defer stop()
		run(ctx, req)
	}
	return cmd
}

// parent makes a command that only holds others.
func parent(doc ops.Doc, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: doc.Use, Short: doc.Short, Long: doc.Long, Example: indent(doc.Example), Args: cobra.NoArgs}
	cmd.AddCommand(children...)
	cmd.RunE = func(*cobra.Command, []string) error {
		var names []string
		for _, child := range children {
			if !child.Hidden {
				names = append(names, child.Name())
			}
		}
		return fmt.Errorf("name one of %s", strings.Join(names, ", "))
	}
	return cmd
}

func indent(example string) string {
	if example == "" {
		return ""
	}
	return "  " + strings.ReplaceAll(example, "\n", "\n  ")
}

type argument struct {
	field  reflect.Value
	joined bool
}

// fill leaves a missing argument zero: the operation says what it needs.
func fill(positional []argument, args []string) error {
	for _, arg := range positional {
		take := min(1, len(args))
		if arg.joined && len(args) > 0 {
			args = []string{strings.Join(args, " ")}
		} else if arg.field.Kind() == reflect.Slice {
			take = len(args)
		}
		for _, word := range args[:take] {
			if err := (flagValue{arg.field}).Set(word); err != nil {
				return fmt.Errorf("invalid argument %q: %w", word, err)
			}
		}
		args = args[take:]
	}
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q", args[0])
	}
	return nil
}

// flagValue sets a field from text.
type flagValue struct{ field reflect.Value }

func (f flagValue) String() string { return "" }

func (f flagValue) Type() string {
	t := f.field.Type()
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return "duration"
	case t.Kind() == reflect.String, t.Kind() == reflect.Bool:
		return t.Kind().String()
	}
	return "number"
}

func (f flagValue) Set(text string) error {
	v := f.field
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return flagValue{v.Elem()}.Set(text)
	case reflect.Slice:
		v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		return flagValue{v.Index(v.Len() - 1)}.Set(text)
	case reflect.String:
		v.SetString(text)
		return nil
	default:
	}
	if err := f.parse(text); err != nil {
		return fmt.Errorf("it must be a %s", f.Type())
	}
	return nil
}

func (f flagValue) parse(text string) error {
	switch v := f.field; {
	case f.Type() == "duration":
		d, err := time.ParseDuration(text)
		v.SetInt(int64(d))
		return err
	case v.CanInt():
		n, err := strconv.ParseInt(text, 10, 64)
		v.SetInt(n)
		return err
	case v.CanFloat():
		n, err := strconv.ParseFloat(text, 64)
		v.SetFloat(n)
		return err
	}
	b, err := strconv.ParseBool(text)
	f.field.SetBool(b)
	return err
}
