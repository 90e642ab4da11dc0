"""The C functions that a header may need. $p is the prefix of its names.

They mirror numpy_runtime.py, and add up in the order that the sparse layers of `predict` do.
"""

DENSE = """\
static inline void ${p}_dense(const ${p}_real *weights, const ${p}_real *bias, ${p}_index n_in,
    ${p}_index n_out, const ${p}_real *in, ${p}_real *out)
{
    ${p}_index u, i;
    for (u = 0; u < n_out; u++) {
        ${p}_real sum = 0;
        for (i = 0; i < n_in; i++) sum += *weights++ * in[i];
        out[u] = sum + bias[u];
    }
}
"""

SPARSE = """\
static inline void ${p}_sparse(const ${p}_real *weights, const ${p}_index *sources,
    const ${p}_index *starts, const ${p}_real *bias, ${p}_index n_out, const ${p}_real *in,
    ${p}_real *out)
{
    ${p}_index u, i;
    for (u = 0; u < n_out; u++) {
        ${p}_real sum = 0;
        for (i = starts[u]; i < starts[u + 1]; i++) sum += weights[i] * in[sources[i]];
        out[u] = sum + bias[u];
    }
}
"""

RELU = """\
static inline void ${p}_relu(${p}_index n, ${p}_real *z)
{
    ${p}_index u;
    for (u = 0; u < n; u++)
        if (z[u] < 0) z[u] = 0;
}
"""

BEND = """\
/* Each unit's own polyline, through its heights at 0, 1, ..., pieces. */
static inline void ${p}_bend(const ${p}_real *heights, ${p}_index pieces, ${p}_index n,
    ${p}_real *z)
{
    ${p}_index u;
    for (u = 0; u < n; u++, heights += pieces + 1) {
        ${p}_real at = z[u] < 0 ? 0 : z[u];
        ${p}_index k = at < (${p}_real)pieces ? (${p}_index)at : (${p}_index)(pieces - 1);
        z[u] = heights[k] + (at - (${p}_real)k) * (heights[k + 1] - heights[k]);
    }
}
"""

SEARCH = """\
/* The piece, between knots `low` and `high`, that holds x; the end pieces reach outwards. */
static inline ${p}_index ${p}_search(${p}_index low, ${p}_index high, ${p}_real x)
{
    while (high - low > 1) {
        ${p}_index middle = (${p}_index)(low + (high - low) / 2);
        if (x < ${p}_knots[middle]) high = middle;
        else low = middle;
    }
    return low;
}
"""

LOCATE = """\
/* Column j's slot in the members' tables, and the share of the way to the next slot. */
static inline ${p}_index ${p}_locate(${p}_index j, const ${p}_real *x, ${p}_real *share)
{
    ${p}_index first = ${p}_slot_starts[j], gap = (${p}_index)(${p}_slot_starts[j + 1] - 1), k;
    const ${p}_real *own = x + ${p}_input_starts[j];
    *share = 0;
    if (gap == first || (${p}_has_gaps[j] && x[${p}_input_starts[j + 1] - 1] > 0)) return gap;
    if (${p}_is_text[j]) {
        for (k = (${p}_index)(first + 1); k < gap; k++)
            if (*own++ > 0) return k;
        return first;
    }
    if (gap - first == 1 || *own <= ${p}_knots[first]) return first;
    if (*own >= ${p}_knots[gap - 1]) return (${p}_index)(gap - 1);
    k = ${p}_search(first, (${p}_index)(gap - 1), *own);
    *share = (*own - ${p}_knots[k]) / (${p}_knots[k + 1] - ${p}_knots[k]);
    return k;
}
"""

CHANNELS = """\
/* A member's polylines on the columns that it reads. */
static inline void ${p}_channels(const ${p}_index *columns, ${p}_index n, const ${p}_real *values,
    ${p}_index each, const ${p}_index *slots, const ${p}_real *shares, ${p}_real *out)
{
    ${p}_index j, c;
    for (j = 0; j < n; j++) {
        const ${p}_real share = shares[columns[j]], *left = values + slots[columns[j]] * each;
        const ${p}_real *right = share > 0 ? left + each : left;
        for (c = 0; c < each; c++) *out++ = left[c] + share * (right[c] - left[c]);
    }
}
"""

LOOKUP = """\
static inline ${p}_real ${p}_lookup(${p}_real x)
{
    const ${p}_real *at = ${p}_knots, *value = ${p}_values;
${find}${ends}\
    return value[k] + (x - at[k]) / (at[k + 1] - at[k]) * (value[k + 1] - value[k]);
}
"""

ANY_PIECE = "    ${p}_index k = ${p}_search(0, $n, x);\n"

EVEN_PIECE = """\
    /* The knots are evenly spaced, so this is at most one piece off. */
    ${p}_real place = (x - at[0]) / (at[$n] - at[0]) * $n;
    ${p}_index k = place >= $n - 1 ? $n - 1 : place > 0 ? (${p}_index)place : 0;
    if (k > 0 && x < at[k]) k--;
    else if (k < $n - 1 && x >= at[k + 1]) k++;
"""

HOLD = """\
    if (x <= at[0]) return value[0];
    if (x >= at[$n]) return value[$n];
"""

# In the order of their definitions.
ROUTINES = {
    "dense": DENSE,
    "sparse": SPARSE,
    "relu": RELU,
    "bend": BEND,
    "search": SEARCH,
    "locate": LOCATE,
    "channels": CHANNELS,
}
