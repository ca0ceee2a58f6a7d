package apicheck_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// surface lists what the packages under pkg/ export, a sorted line for each name, field and method.
// It leaves out what no user can depend on, such as the names of parameters.
func surface(root fs.FS) ([]string, error) {
	var lines []string
	err := fs.WalkDir(root, "pkg", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "internal" || entry.Name() == "testdata"):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, line := range exports(file) {
			lines = append(lines, path.Dir(name)+": "+line)
		}
		return nil
	})
	slices.Sort(lines)
	return slices.Compact(lines), err
}

func exports(file *ast.File) (lines []string) {
	ast.Inspect(file, dropParameterNames)
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			lines = append(lines, function(decl)...)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.ValueSpec:
					lines = append(lines, values(decl.Tok, spec)...)
				case *ast.TypeSpec:
					lines = append(lines, typeAndMembers(spec)...)
				}
			}
		}
	}
	return lines
}

func dropParameterNames(n ast.Node) bool {
	if fn, ok := n.(*ast.FuncType); ok {
		for _, list := range []*ast.FieldList{fn.Params, fn.Results} {
			if list == nil {
				continue
			}
			var bare []*ast.Field
			for _, field := range list.List {
				bare = append(bare, slices.Repeat([]*ast.Field{{Type: field.Type}}, max(1, len(field.Names)))...)
			}
			list.List = bare
		}
	}
	return true
}

func signature(fn ast.Expr) string { return strings.TrimPrefix(types.ExprString(fn), "func") }

func typeParameters(list *ast.FieldList) string {
	if list == nil {
		return ""
	}
	var each []string
	for _, field := range list.List {
		for _, name := range field.Names {
			each = append(each, name.Name+" "+types.ExprString(field.Type))
		}
	}
	return "[" + strings.Join(each, ", ") + "]"
}

func function(decl *ast.FuncDecl) []string {
	if !decl.Name.IsExported() {
		return nil
	}
	rest := decl.Name.Name + typeParameters(decl.Type.TypeParams) + signature(decl.Type)
	if decl.Recv == nil {
		return []string{"func " + rest}
	}
	receiver := types.ExprString(decl.Recv.List[0].Type)
	if !ast.IsExported(strings.TrimPrefix(receiver, "*")) {
		return nil
	}
	return []string{"method (" + receiver + ") " + rest}
}

// values gives a constant's value, and a variable's type if the source states it.
func values(kind token.Token, spec *ast.ValueSpec) (lines []string) {
	for i, name := range spec.Names {
		if !name.IsExported() {
			continue
		}
		line := kind.String() + " " + name.Name
		if spec.Type != nil {
			line += " " + types.ExprString(spec.Type)
		} else if kind == token.VAR && strings.HasPrefix(name.Name, "Err") {
			line += " error"
		}
		if kind == token.CONST && i < len(spec.Values) {
			line += " = " + types.ExprString(spec.Values[i])
		}
		lines = append(lines, line)
	}
	return lines
}

func typeAndMembers(spec *ast.TypeSpec) []string {
	if !spec.Name.IsExported() {
		return nil
	}
	head := "type " + spec.Name.Name + typeParameters(spec.TypeParams) + " "
	if spec.Assign.IsValid() {
		head += "= "
	}
	switch t := spec.Type.(type) {
	case *ast.StructType:
		if only := t.Fields.List; len(only) == 1 && only[0].Names == nil && unexportedType.MatchString(types.ExprString(only[0].Type)) {
			return []string{head + "opaque"}
		}
		return append(fields(spec.Name.Name, t), head+"struct")
	case *ast.InterfaceType:
		return append(requirements(spec.Name.Name, t), head+"interface")
	}
	return []string{head + types.ExprString(spec.Type)}
}

var unexportedType = regexp.MustCompile(`^\*?[a-z]\w*$`)

// fields gives tags too, since they are the JSON that users read.
func fields(owner string, t *ast.StructType) (lines []string) {
	for _, field := range t.Fields.List {
		described := types.ExprString(field.Type)
		if field.Tag != nil {
			described += " " + field.Tag.Value
		}
		if len(field.Names) == 0 && !unexportedType.MatchString(described) {
			lines = append(lines, "field "+owner+" embeds "+described)
		}
		for _, name := range field.Names {
			if name.IsExported() {
				lines = append(lines, "field "+owner+"."+name.Name+" "+described)
			}
		}
	}
	return lines
}

// requirements gives unexported methods too, since one would shut out a user's implementation.
func requirements(owner string, t *ast.InterfaceType) (lines []string) {
	for _, method := range t.Methods.List {
		described := types.ExprString(method.Type)
		if len(method.Names) > 0 {
			described = method.Names[0].Name + signature(method.Type)
		}
		lines = append(lines, "type "+owner+requires+described)
	}
	return lines
}
