"""The C functions that a header may need. $p is the prefix of its names.

They mirror numpy_runtime.py, and add up in the order that the sparse layers of `predict` do.
"""

DENSE = """\
RELUFIT_ROUTINE void ${p}_dense(const ${p}_real *weights, const ${p}_real *bias, ${p}_index n_in,
    ${p}_index n_out, const ${p}_real *in, ${p}_real *out)
{
    ${p}_index u, i;
    for (u = 0; u < n_out; u++) {
        ${p}_real sum = 0;
        for (i = 0; i < n_in; i++, weights++) sum += RELUFIT_REAL(*weights) * in[i];
        out[u] = sum + RELUFIT_REAL(bias[u]);
    }
}
"""

SPARSE = """\
RELUFIT_ROUTINE void ${p}_sparse(const ${p}_real *weights, const ${p}_index *sources,
    const ${p}_index *starts, const ${p}_real *bias, ${p}_index n_out, const ${p}_real *in,
    ${p}_real *out)
{
    ${p}_index u, i;
    for (u = 0; u < n_out; u++) {
        ${p}_real sum = 0;
        for (i = RELUFIT_INT(starts[u]); i < RELUFIT_INT(starts[u + 1]); i++)
            sum += RELUFIT_REAL(weights[i]) * in[RELUFIT_INT(sources[i])];
        out[u] = sum + RELUFIT_REAL(bias[u]);
    }
}
"""

RELU = """\
RELUFIT_ROUTINE void ${p}_relu(${p}_index n, ${p}_real *z)
{
    ${p}_index u;
    for (u = 0; u < n; u++)
        if (z[u] < 0) z[u] = 0;
}
"""

BEND = """\
/* Each unit's own polyline, through its heights at 0, 1, ..., pieces. */
RELUFIT_ROUTINE void ${p}_bend(const ${p}_real *heights, ${p}_index pieces, ${p}_index n,
    ${p}_real *z)
{
    ${p}_index u;
    for (u = 0; u < n; u++, heights += pieces + 1) {
        ${p}_real at = z[u] < 0 ? 0 : z[u];
        ${p}_index k = at < (${p}_real)pieces ? (${p}_index)at : (${p}_index)(pieces - 1);
        ${p}_real left = RELUFIT_REAL(heights[k]);
        z[u] = left + (at - (${p}_real)k) * (RELUFIT_REAL(heights[k + 1]) - left);
    }
}
"""

SEARCH = """\
/* The piece, between knots `low` and `high`, that holds x; the end pieces reach outwards. */
RELUFIT_ROUTINE ${p}_index ${p}_search(${p}_index low, ${p}_index high, ${p}_real x)
{
    while (high - low > 1) {
        ${p}_index middle = (${p}_index)(low + (high - low) / 2);
        if (x < RELUFIT_REAL(${p}_knots[middle])) high = middle;
        else low = middle;
    }
    return low;
}
"""

LOCATE = """\
/* Column j's slot in the members' tables, and the share of the way to the next slot. */
RELUFIT_ROUTINE ${p}_index ${p}_locate(${p}_index j, const ${p}_real *x, ${p}_real *share)
{
    ${p}_index first = RELUFIT_INT(${p}_slot_starts[j]), k;
    ${p}_index gap = (${p}_index)(RELUFIT_INT(${p}_slot_starts[j + 1]) - 1);
    const ${p}_real *own = x + RELUFIT_INT(${p}_input_starts[j]);
    ${p}_real left;
    *share = 0;
    if (gap == first) return gap;
    if (RELUFIT_INT(${p}_has_gaps[j]) && x[RELUFIT_INT(${p}_input_starts[j + 1]) - 1] > 0)
        return gap;
    if (RELUFIT_INT(${p}_is_text[j])) {
        for (k = (${p}_index)(first + 1); k < gap; k++)
            if (*own++ > 0) return k;
        return first;
    }
    if (gap - first == 1 || *own <= RELUFIT_REAL(${p}_knots[first])) return first;
    if (*own >= RELUFIT_REAL(${p}_knots[gap - 1])) return (${p}_index)(gap - 1);
    k = ${p}_search(first, (${p}_index)(gap - 1), *own);
    left = RELUFIT_REAL(${p}_knots[k]);
    *share = (*own - left) / (RELUFIT_REAL(${p}_knots[k + 1]) - left);
    return k;
}
"""

CHANNELS = """\
/* A member's polylines on the columns that it reads. */
RELUFIT_ROUTINE void ${p}_channels(const ${p}_index *columns, ${p}_index n, const ${p}_real *values,
    ${p}_index each, const ${p}_index *slots, const ${p}_real *shares, ${p}_real *out)
{
    ${p}_index j, c;
    for (j = 0; j < n; j++) {
        const ${p}_index column = RELUFIT_INT(columns[j]);
        const ${p}_real share = shares[column], *left = values + slots[column] * each;
        const ${p}_real *right = share > 0 ? left + each : left;
        for (c = 0; c < each; c++) {
            const ${p}_real start = RELUFIT_REAL(left[c]);
            *out++ = start + share * (RELUFIT_REAL(right[c]) - start);
        }
    }
}
"""

ANY_LOOKUP = """\
RELUFIT_ROUTINE ${p}_real ${p}_lookup(${p}_real x)
{
    const ${p}_index k = ${p}_search(0, $n, x);
    const ${p}_real at = RELUFIT_REAL(${p}_knots[k]), left = RELUFIT_REAL(${p}_values[k]);
$hold\
    return left + (x - at) / (RELUFIT_REAL(${p}_knots[k + 1]) - at)
        * (RELUFIT_REAL(${p}_values[k + 1]) - left);
}
"""

EVEN_LOOKUP = """\
RELUFIT_ROUTINE ${p}_real ${p}_lookup(${p}_real x)
{
    const ${p}_real place = (x - $low) * $density;
    const ${p}_index k = place >= $n - 1 ? $n - 1 : place > 0 ? (${p}_index)place : 0;
    const ${p}_real left = RELUFIT_REAL(${p}_values[k]);
$hold\
    return left + (place - (${p}_real)k) * (RELUFIT_REAL(${p}_values[k + 1]) - left);
}
"""

HOLD = """\
    if (x <= $low) return RELUFIT_REAL(${p}_values[0]);
    if (x >= $high) return RELUFIT_REAL(${p}_values[$n]);
"""

# In the order of their definitions, each with the most flash that it takes on an AVR.
ROUTINES = {
    "dense": (DENSE, 280),
    "sparse": (SPARSE, 360),
    "relu": (RELU, 170),
    "bend": (BEND, 640),
    "search": (SEARCH, 200),
    "locate": (LOCATE, 720),
    "channels": (CHANNELS, 400),
}
