# Plots what `tyr-bench --ratios` wrote: name, ratio, goal, whether more is better, and whether the goal is met.
# gnuplot -c plot.gnuplot RATIOS SVG
set datafile separator tab
over_goal(ratio, goal, more) = more > 0 ? goal / ratio : ratio / goal
stats ARG1 using (over_goal($2, $3, $4)) nooutput

set terminal svg size 860, 110 + 26 * STATS_records font "sans-serif,13" background "white" noenhanced
set output ARG2
set title "Each ratio against its goal"
set xlabel "cost, where the goal is 1: shorter is better"
right = 1.05 * (STATS_max > 1.2 ? STATS_max : 1.2)
set xrange [0:right]
set yrange [STATS_records - 0.4:-0.6]
set rmargin 26
set border 3
set tics nomirror
set ytics scale 0
unset key
set arrow from 1, graph 0 to 1, graph 1 nohead dashtype 2 front

plot ARG1 using (0):0:(0):(over_goal($2, $3, $4)):($0 - 0.32):($0 + 0.32):($5 > 0 ? 0x3b7dbb : 0xd9662b):ytic(1) \
         with boxxyerror fillstyle solid noborder linecolor rgb variable, \
     "" using (right):0:(sprintf("%.2f, goal %s %g%s", $2, $4 > 0 ? "≥" : "≤", $3, $5 > 0 ? "" : ", missed")) with labels left
