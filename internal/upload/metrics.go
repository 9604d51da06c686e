package upload

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	ended   *prometheus.CounterVec
	bytes   prometheus.Counter
	seconds prometheus.Histogram
}

func newMetrics(registry prometheus.Registerer) metrics {
	with := promauto.With(registry)
	return metrics{
		ended: with.NewCounterVec(prometheus.CounterOpts{
			Name: "weir_uploads_total", Help: "Uploads that ended, by status (accepted, rejected or failed) and reason.",
		}, []string{"status", "reason"}),
		bytes: with.NewCounter(prometheus.CounterOpts{
			Name: "weir_upload_bytes_total", Help: "Bytes of the uploads that were queued.",
		}),
		seconds: with.NewHistogram(prometheus.HistogramOpts{
			Name: "weir_upload_inspection_seconds", Help: "How long an inspection's child process ran.", Buckets: prometheus.ExponentialBuckets(0.02, 3, 9),
		}),
	}
}
