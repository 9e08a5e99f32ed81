// The OpenTelemetry Collector's OTLP receiver, listening on the given address and printing what it takes.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx, factory := context.Background(), otlpreceiver.NewFactory()
	config := factory.CreateDefaultConfig()
	settings := map[string]any{"protocols": map[string]any{"grpc": map[string]any{"endpoint": os.Args[1]}}}
	must(0, confmap.NewFromStringMap(settings).Unmarshal(config))
	printer := must(consumer.NewMetrics(func(_ context.Context, metrics pmetric.Metrics) error {
		_, err := fmt.Println(string(must((&pmetric.JSONMarshaler{}).MarshalMetrics(metrics))))
		return err
	}))
	receiver := must(factory.CreateMetrics(ctx, receivertest.NewNopSettings(factory.Type()), config, printer))
	must(0, receiver.Start(ctx, componenttest.NewNopHost()))
	select {}
}
