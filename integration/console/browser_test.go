package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/park/park/integration/harness"
)

// startBrowser returns the context of a headless Chromium that ends with the test.
func startBrowser(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(harness.Need(t, "chromium")), chromedp.WindowSize(1200, 800), chromedp.WSURLReadTimeout(2*harness.Patience),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium does not start as root with it
	}
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopAllocator)
	browser, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	require.NoError(t, chromedp.Do(browser))
	return browser
}

// A tab shows one member's console. An uncaught exception in it fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(browser context.Context, t *testing.T, member *harness.Member) *tab {
	ctx, closeTab := chromedp.NewContext(browser)
	require.NoError(t, chromedp.Do(ctx))
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err != nil {
				return
			}
			assert.False(t, message.IsException() || message.Source == "security", message.Text)
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-read
	})
	b := &tab{t, ctx}
	b.do(chromedp.Navigate("http://" + member.HTTPAddr))
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, harness.Patience)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

// evaluate runs a script with each %s replaced by a string literal.
func evaluate[T any](b *tab, script string, texts ...string) T {
	b.t.Helper()
	literals := make([]any, len(texts))
	for i, text := range texts {
		literal, err := json.Marshal(text)
		require.NoError(b.t, err)
		literals[i] = literal
	}
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(script, literals...)))
	require.NoError(b.t, err)
	return result
}

// await waits until a script gives true, and else shows what the page says.
func (b *tab) await(script string, texts ...string) {
	b.t.Helper()
	deadline := time.Now().Add(harness.Patience)
	for tick := time.Tick(25 * time.Millisecond); !evaluate[bool](b, script, texts...); <-tick {
		if time.Now().After(deadline) {
			require.FailNow(b.t, "the page never got there", "%s %q\n%s", script, texts, evaluate[string](b, "document.body.innerText"))
		}
	}
}

func (b *tab) see(selector, text string) {
	b.t.Helper()
	b.await(`[...document.querySelectorAll(%s)].some(e => e.textContent.includes(%s))`, selector, text)
}

func (b *tab) seeCount(selector string, count int) {
	b.t.Helper()
	b.await(`String(document.querySelectorAll(%s).length) === %s`, selector, fmt.Sprint(count))
}

// click waits for a link or button with just this text.
func (b *tab) click(text string) {
	b.t.Helper()
	b.await(`[...document.querySelectorAll('a, button:enabled')].filter(e => e.textContent === %s).some(e => (e.click(), true))`, text)
}

// fill types over what a field holds.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.await(`[...document.querySelectorAll(%s)].some(e => (e.focus(), e.select(), true))`, selector)
	b.do(chromedp.KeyEvent(text))
}

func (b *tab) logIn(user, password string) {
	b.t.Helper()
	b.fill("[name=user]", user)
	b.fill("[name=password]", password)
	b.click("Log in")
}
