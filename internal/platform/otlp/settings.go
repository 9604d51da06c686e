package otlp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

const defaultTimeout = 10 * time.Second

// ErrUnsupported is for a standard setting that asks for what Weir cannot do. A platform may give one to every program,
// so it is no reason not to start.
var ErrUnsupported = errors.New("spans can be sent only by otlp, with the protocol http/protobuf")

// Settings say where spans go, and how.
type Settings struct {
	URL    string
	Header http.Header
	Gzip   bool
	// Timeout is that of one request. It is zero for the default.
	Timeout time.Duration
	// TLS is nil for the system's certificates.
	TLS *tls.Config
}

// variables reads the exporter's standard variables.
type variables func(string) string

// get prefers the variable for traces to the general one. It also returns the name of the one that it read.
func (v variables) get(suffix string) (name, value string) {
	name = "OTEL_EXPORTER_OTLP_TRACES_" + suffix
	if strings.TrimSpace(v(name)) == "" {
		name = "OTEL_EXPORTER_OTLP_" + suffix
	}
	return name, strings.TrimSpace(v(name))
}

// ReadSettings returns nil if the variables name no collector, or turn spans off.
func ReadSettings(getenv func(string) string) (*Settings, error) {
	v := variables(getenv)
	endpointName, endpoint := v.get("ENDPOINT")
	exporters := strings.ToLower(strings.ReplaceAll(getenv("OTEL_TRACES_EXPORTER"), " ", ""))
	isOff := exporters == "none" || strings.EqualFold(strings.TrimSpace(getenv("OTEL_SDK_DISABLED")), "true")
	if endpoint == "" || isOff {
		return nil, nil
	}
	if exporters != "" && !slices.Contains(strings.Split(exporters, ","), "otlp") {
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, but %w", exporters, ErrUnsupported)
	}
	if name, protocol := v.get("PROTOCOL"); protocol != "" && !strings.EqualFold(protocol, "http/protobuf") {
		return nil, fmt.Errorf("%s is %q, but %w", name, protocol, ErrUnsupported)
	}

	address, err := url.Parse(endpoint)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("%s must be an http or https address, such as http://collector:4318", endpointName)
	}
	if endpointName == "OTEL_EXPORTER_OTLP_ENDPOINT" {
		address = address.JoinPath("v1/traces")
	}

	s := &Settings{URL: address.String()}
	if err := cmp.Or(s.readHeader(v), s.readCompression(v), s.readTimeout(v), s.readTLS(v)); err != nil {
		return nil, err
	}
	return s, nil
}

// readHeader never quotes the variable, which holds the collector's key.
func (s *Settings) readHeader(v variables) error {
	variable, text := v.get("HEADERS")
	s.Header = http.Header{}
	for pair := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		name, encoded, isPair := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		value, err := url.PathUnescape(strings.TrimSpace(encoded))
		if !isPair || err != nil || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("%s must be NAME=VALUE with commas between them, and the values percent-encoded", variable)
		}
		s.Header.Set(name, value)
	}
	return nil
}

func (s *Settings) readCompression(v variables) error {
	name, compression := v.get("COMPRESSION")
	s.Gzip = strings.EqualFold(compression, "gzip")
	if !s.Gzip && compression != "" && !strings.EqualFold(compression, "none") {
		return fmt.Errorf("%s must be gzip or none, not %q", name, compression)
	}
	return nil
}

func (s *Settings) readTimeout(v variables) error {
	const most = 600_000
	name, text := v.get("TIMEOUT")
	if text == "" {
		return nil
	}
	milliseconds, err := strconv.Atoi(text)
	if err != nil || milliseconds < 0 || milliseconds > most {
		return fmt.Errorf("%s must be a number of milliseconds up to %d, not %q", name, most, text)
	}
	// The standard's 0 means no limit.
	s.Timeout = time.Duration(cmp.Or(milliseconds, most)) * time.Millisecond
	return nil
}

func (s *Settings) readTLS(v variables) error {
	rootsName, rootsFile := v.get("CERTIFICATE")
	certificateName, certificateFile := v.get("CLIENT_CERTIFICATE")
	keyName, keyFile := v.get("CLIENT_KEY")
	s.TLS = &tls.Config{MinVersion: tls.VersionTLS12}

	if rootsFile != "" {
		roots, err := os.ReadFile(rootsFile)
		if err != nil {
			return fmt.Errorf("%s: %w", rootsName, err)
		}
		s.TLS.RootCAs = x509.NewCertPool()
		if !s.TLS.RootCAs.AppendCertsFromPEM(roots) {
			return fmt.Errorf("%s must name a file of certificates in PEM", rootsName)
		}
	}

	if certificateFile != "" || keyFile != "" {
		own, err := tls.LoadX509KeyPair(certificateFile, keyFile)
		if err != nil {
			return fmt.Errorf("%s and %s must name a certificate and its key: %w", certificateName, keyName, err)
		}
		s.TLS.Certificates = []tls.Certificate{own}
	}
	return nil
}
