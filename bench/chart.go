package main

import (
	"cmp"
	"fmt"
	"html"
	"math"
	"strings"

	"github.com/rondohost/rondo/internal/workload"
)

// The chart has its own background, so it can be read on a page of either colour.
const chartStyle = `<style>
text { font: 12px system-ui, sans-serif; fill: #1f2328 } .title { font-weight: 600; font-size: 13px }
.page { fill: #fff } .ours { fill: #0969da } .peer { fill: #8c959f }
@media (prefers-color-scheme: dark) { text { fill: #e6edf3 } .page { fill: #0d1117 } .ours { fill: #4493f8 } .peer { fill: #6e7681 } }
</style>`

// chart draws a panel for each main workload, in which a bar's length is a
// system's speed. Its label gives that as a multiple of the best peer's.
func (r *results) chart() string {
	const (
		margin, panelWidth, panelHeight = 16, 500, 194
		labelWidth, barWidth, rowHeight = 190, 150, 19
		width, height                   = margin + 2*panelWidth, margin + 2*panelHeight + 20
	)
	var svg strings.Builder
	text := func(x, y float64, attributes, content string) {
		fmt.Fprintf(&svg, "<text x=\"%.0f\" y=\"%.0f\"%s>%s</text>\n", x, y, attributes, html.EscapeString(content))
	}
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>The speed of rondo and its peers on four workloads</title>
%s
<rect class="page" width="%[1]d" height="%[2]d" rx="6"/>
`, width, height, chartStyle)
	for i, w := range workload.Main {
		left, top := float64(margin+i%2*panelWidth), float64(margin+i/2*panelHeight)
		text(left, top+12, ` class="title"`, strings.ToUpper(w.Title[:1])+w.Title[1:])
		fastest := 0.0
		for _, s := range compared {
			if speed := r.speed(s, w); speed > fastest {
				fastest = speed
			}
		}
		bestPeer := 0.0
		for _, s := range peers {
			if speed := r.speed(s, w); speed > bestPeer {
				bestPeer = speed
			}
		}
		for row, s := range compared {
			y, result := top+24+float64(row*rowHeight), r.of(s, w.Name)
			text(left+labelWidth-8, y+11, ` text-anchor="end"`, s.title)
			length := max(barWidth*r.speed(s, w)/fastest, 1)
			if math.IsNaN(length) {
				reason, _, _ := strings.Cut(cmp.Or(result.trouble, "not run"), ":")
				text(left+labelWidth, y+11, "", reason)
				continue
			}
			class := "peer"
			if s.guest != "" {
				class = "ours"
			}
			fmt.Fprintf(&svg, "<rect class=%q x=\"%.0f\" y=\"%.0f\" width=\"%.1f\" height=\"14\"/>\n", class, left+labelWidth, y, length)
			figure, unit := headline(w)
			label := number(result.median(figure)) + " " + unit
			if bestPeer > 0 {
				label = fmt.Sprintf("%.2g× (%s)", r.speed(s, w)/bestPeer, label)
			}
			text(left+labelWidth+length+5, y+11, "", label)
		}
	}
	text(margin, height-12, "", "Speed, as a multiple of the fastest peer's. Each figure is the median of the runs; the tables give their range.")
	return svg.String() + "</svg>\n"
}
