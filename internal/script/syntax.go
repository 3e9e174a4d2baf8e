package script

import (
	"reflect"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

const (
	maxSyntaxDepth = 400
	// maxCompileWork bounds a compiler that is quadratic in both nesting and constants.
	maxCompileWork = 10_000_000
	// maxConstructorFields stays below 25,550, past which the compiler loses fields.
	maxConstructorFields = 25_000
)

// A preparer walks a syntax tree. It refuses what would overwhelm gopher-lua's
// recursive compiler, and rewrites what that compiler gets wrong.
type preparer struct {
	words map[string]struct{} // names and literals: the most that a constant pool can hold
	work  int
	line  int
	err   error
}

func prepare(chunk []ast.Stmt) error {
	p := preparer{words: map[string]struct{}{}, line: 1}
	p.walk(reflect.ValueOf(chunk), 0)
	return p.err
}

// walk uses reflection because the ast package has no visitor.
func (p *preparer) walk(v reflect.Value, depth int) {
	switch {
	case p.err != nil:
	case depth > maxSyntaxDepth:
		p.err = compileError(p.line, "chunk has too many syntax levels")
	case p.work > maxCompileWork:
		p.err = compileError(p.line, "script is too complex")
	case v.Kind() == reflect.String:
		p.words[v.String()] = struct{}{}
		p.work += len(p.words)
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			p.walk(v.Index(i), depth)
		}
	case v.Kind() == reflect.Pointer && !v.IsNil():
		for i := range v.Elem().NumField() {
			p.walk(v.Elem().Field(i), depth)
		}
	case v.Kind() == reflect.Interface && !v.IsNil():
		node, _ := reflect.TypeAssert[ast.PositionHolder](v)
		p.line = max(p.line, node.Line())
		p.work += depth
		p.walk(v.Elem(), depth+1)
		p.repair(node, v)
	}
}

func (p *preparer) repair(node ast.PositionHolder, slot reflect.Value) {
	switch node := node.(type) {
	case *ast.NumberExpr: // 010 would be octal
		if digits := strings.TrimLeft(node.Value, "0"); digits != "" && isDigit(digits[0]) {
			node.Value = digits
		}
	case *ast.TableExpr:
		p.repairConstructor(node.Fields)
	case *ast.AssignStmt:
		if len(node.Lhs) > 1 {
			slot.Set(reflect.ValueOf(throughTemporaries(node)))
		}
	}
}

func (p *preparer) repairConstructor(fields []*ast.Field) {
	if len(fields) > maxConstructorFields {
		p.err = compileError(p.line, "table constructor is too long")
	}
	items := 0
	for i, field := range fields {
		truncated := truncation(field.Value)
		expands := truncated != nil && !*truncated && i == len(fields)-1
		if items > 0 && items%lua.FieldsPerFlush == 0 && (field.Key != nil || expands) {
			// The compiler would store the last batch of items again, from registers in other use.
			p.err = compileError(p.line, "in a table constructor, a key or a last call cannot follow a multiple of 50 items")
		}
		if field.Key == nil {
			items++
		} else if expands { // {1, x = f()} would gain a second element
			*truncated = true
		}
	}
}

// truncation points to the flag that cuts expr to one value, if it can have several.
func truncation(expr ast.Expr) *bool {
	switch expr := expr.(type) {
	case *ast.FuncCallExpr:
		return &expr.AdjustRet
	case *ast.Comma3Expr:
		return &expr.AdjustRet
	}
	return nil
}

// throughTemporaries evaluates all of a multiple assignment before it assigns anything.
// The compiler writes to locals as it goes, so that "a, b = b, a" would not swap.
func throughTemporaries(assign *ast.AssignStmt) ast.Stmt {
	line := assign.Line()
	locals := at(line, &ast.LocalAssignStmt{})
	temporary := func() ast.Expr {
		name := "(temporary " + strconv.Itoa(len(locals.Names)) + ")"
		locals.Names = append(locals.Names, name)
		return at(line, &ast.IdentExpr{Value: name})
	}
	for _, target := range assign.Lhs {
		if field, ok := target.(*ast.AttrGetExpr); ok {
			locals.Exprs = append(locals.Exprs, field.Object, field.Key)
			field.Object, field.Key = temporary(), temporary()
		}
	}
	locals.Exprs = append(locals.Exprs, assign.Rhs...)
	block := make([]ast.Stmt, 1+len(assign.Lhs))
	block[0] = locals
	for i, target := range assign.Lhs { // Lua assigns from right to left
		block[len(block)-1-i] = at(line, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{temporary()}})
	}
	return at(line, &ast.DoBlockStmt{Stmts: block})
}

func at[Node ast.PositionHolder](line int, node Node) Node {
	node.SetLine(line)
	node.SetLastLine(line)
	return node
}
