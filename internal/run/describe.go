package run

import (
	"fmt"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/runlog"
)

// Describe completes a header with the questions, the shard, the build and the
// name. The name changes with the header's data, selection and repeat, and with
// configuration, which must stand for everything else that can change an answer.
func Describe(h runlog.Run, configuration string, samples []datasets.Sample, shard Shard) runlog.Run {
	rules := h.Build.Rules
	h.Build = runlog.ThisBuild()
	h.Build.Rules = rules
	h.Selection.Samples, h.Selection.Questions = SampleIDs(samples), questionIDs(samples)

	subject := fmt.Sprintf("%d-samples", len(samples))
	if len(samples) == 1 {
		subject = samples[0].ID
	}
	if h.Selection.Category != "" {
		subject += "-cat" + h.Selection.Category
	}
	digest := names.Digest(runlog.Format, configuration, h.Data.SHA256, h.Selection, h.Repeat)
	h.Name = names.File(subject) + "_" + h.System + "-" + h.Preset + "-" + h.Provider + "_" + digest

	if shard.Count > 0 {
		h.Shard = &runlog.Shard{Index: shard.Index, Count: shard.Count, All: h.Selection.Questions}
		h.Selection.Questions = questionIDs(Part(samples, shard))
	}
	return h
}

func folderName(h runlog.Run) string {
	if h.Shard == nil {
		return h.Name
	}
	return fmt.Sprintf("%s%s%d-of-%d", h.Name, runlog.ShardMark, h.Shard.Index, h.Shard.Count)
}
