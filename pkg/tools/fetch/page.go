package fetch

import (
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// pageText returns what a reader sees of an HTML page, with headings, lists and links as in
// Markdown. It builds no tree, so depth costs nothing, and it stops once it is past limit bytes.
func pageText(source string, base *url.URL, limit int) string {
	p := page{base: base}
	for tokens := html.NewTokenizer(strings.NewReader(source)); p.out.Len() <= limit && tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); {
		case p.unseen != 0:
			if token.Type == html.EndTagToken && token.DataAtom == p.unseen {
				p.unseen = 0
			}
		case token.Type == html.TextToken:
			p.text(token.Data)
		case token.Type == html.EndTagToken:
			p.close(token)
		case token.Type == html.StartTagToken:
			p.open(token)
		case token.Type == html.SelfClosingTagToken:
			tokens.NextIsNotRawText()
			p.open(token)
			p.close(token)
			p.unseen = 0
		}
	}
	p.endLink()
	return p.out.String()
}

// page holds back gaps and marks until text follows them, so empty elements leave nothing.
type page struct {
	out  strings.Builder
	base *url.URL
	// unseen is the element whose content is being skipped.
	unseen atom.Atom
	inPre  bool
	gap    string
	mark   string
	// link is the target of the open link, and inLink says that its text has begun.
	link   string
	inLink bool
}

func (p *page) open(tag html.Token) {
	p.separate(tag.DataAtom)
	switch tag.DataAtom {
	case atom.Script, atom.Style, atom.Noscript, atom.Template, atom.Svg, atom.Iframe, atom.Select:
		p.unseen = tag.DataAtom
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		p.mark = strings.Repeat("#", int(tag.Data[1]-'0')) + " "
	case atom.Li:
		p.mark = "- "
	case atom.Td, atom.Th:
		if p.mark == "| " { // the cell before was empty
			p.write("")
			p.gap = ""
		}
		p.mark = "| "
	case atom.Pre:
		p.inPre = true
	case atom.Img:
		p.text(attribute(tag, "alt"))
	case atom.Base:
		if base, err := p.base.Parse(attribute(tag, "href")); err == nil {
			p.base = base
		}
	case atom.A:
		p.endLink()
		p.link = attribute(tag, "href")
	}
}

func (p *page) close(tag html.Token) {
	p.separate(tag.DataAtom)
	switch tag.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Li, atom.Tr:
		p.mark = ""
	case atom.Pre:
		p.inPre = false
	case atom.A:
		p.endLink()
	}
}

// separate asks for the gap that stands on both sides of an element.
func (p *page) separate(element atom.Atom) {
	switch element {
	case atom.P, atom.Title, atom.Pre, atom.Table, atom.Blockquote, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		p.gap = "\n\n"
	case atom.Br, atom.Hr, atom.Div, atom.Ul, atom.Ol, atom.Li, atom.Dt, atom.Dd, atom.Tr, atom.Caption, atom.Figcaption, atom.Summary,
		atom.Section, atom.Article, atom.Aside, atom.Header, atom.Footer, atom.Nav, atom.Main, atom.Form, atom.Address:
		if p.gap != "\n\n" {
			p.gap = "\n"
		}
	case atom.Td, atom.Th, atom.Button, atom.Label:
		p.space()
	}
}

func (p *page) space() {
	if p.gap == "" {
		p.gap = " "
	}
}

func (p *page) text(text string) {
	if p.inPre {
		p.write(text)
		return
	}
	if strings.TrimLeftFunc(text, unicode.IsSpace) != text {
		p.space()
	}
	if words := strings.Fields(text); len(words) > 0 {
		p.write(strings.Join(words, " "))
	}
	if strings.TrimRightFunc(text, unicode.IsSpace) != text {
		p.space()
	}
}

func (p *page) write(text string) {
	if p.out.Len() > 0 {
		p.out.WriteString(p.gap)
	}
	p.out.WriteString(p.mark)
	if p.link != "" && !p.inLink {
		p.link = p.resolve(p.link)
		p.inLink = p.link != ""
		if p.inLink {
			p.out.WriteByte('[')
		}
	}
	p.out.WriteString(text)
	p.gap, p.mark = "", ""
}

// resolve returns the URL of a link to another web page, or nothing.
func (p *page) resolve(href string) string {
	if href[0] == '#' || len(p.base.Path)+len(p.base.RawPath)+len(p.base.RawQuery) > 8192 { // each link would pay for a huge base
		return ""
	}
	target, err := p.base.Parse(href)
	if err != nil || target.Scheme != "http" && target.Scheme != "https" {
		return ""
	}
	target.User = nil
	return target.String()
}

func (p *page) endLink() {
	if p.inLink {
		p.out.WriteString("](" + p.link + ")")
	}
	p.link, p.inLink = "", false
}

func attribute(tag html.Token, name string) string {
	for _, a := range tag.Attr {
		if a.Key == name {
			return strings.TrimSpace(a.Val)
		}
	}
	return ""
}
