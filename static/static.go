// Package static embeds the console's styles, scripts and icon.
package static

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"path"
	"sync"
	"time"
)

const (
	// Prefix starts the path of every asset.
	Prefix = "/static/"
	// StyleSheet is the files of styles/, joined in the order of their names.
	StyleSheet = "console.css"
	// HTMX is fetched by make, so a plain go install lacks it.
	HTMX = "htmx.min.js"
)

//go:embed assets styles
var files embed.FS

type asset struct {
	content []byte
	version string
}

var assets = sync.OnceValue(func() map[string]asset {
	contents := map[string][]byte{}
	// Reading embedded files cannot fail.
	paths, _ := fs.Glob(files, "*/*")
	for _, file := range paths {
		folder, name := path.Split(file)
		if folder == "styles/" {
			name = StyleSheet
		}
		content, _ := files.ReadFile(file)
		contents[name] = append(contents[name], content...)
	}
	byName := make(map[string]asset, len(contents))
	for name, content := range contents {
		sum := sha256.Sum256(content)
		byName[name] = asset{content: content, version: hex.EncodeToString(sum[:6])}
	}
	return byName
})

// Has reports whether the asset was there at build time.
func Has(name string) bool { return assets()[name].version != "" }

// URL changes whenever the asset does, so browsers may keep it for good.
func URL(name string) string { return Prefix + name + "?v=" + assets()[name].version }

// Serve answers a request for a URL.
func Serve(w http.ResponseWriter, r *http.Request) {
	name := path.Base(r.URL.Path)
	if !Has(name) {
		http.NotFound(w, r)
		return
	}
	// During an upgrade, a page from a newer node can ask this one for a version that it lacks.
	caching := "no-cache"
	if r.URL.Query().Get("v") == assets()[name].version {
		caching = "public, max-age=31536000, immutable"
	}
	w.Header().Set("Cache-Control", caching)
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(assets()[name].content))
}
