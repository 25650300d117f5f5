"""Words that tell nothing of a subject, in English and Chinese."""

_ENGLISH_STOP_WORDS = """
a about above after again against all almost along already also although always am among an and
another any are aren around as at be because been before being below between both but by can
cannot could couldn did didn do does doesn doing don down during each either else etc even ever
every few for from further had hadn has hasn have haven having he her here hers herself him
himself his how however i if in into is isn it its itself just ll many may me might more most much
must my myself neither no nor not now of off often on once one only onto or other others our ours
ourselves out over own per rather re same several shall she should shouldn since so some still
such than that the their theirs them themselves then there therefore these they this those though
through thus to too toward towards under until up upon us ve very via was wasn we were weren what
when where whereas whether which while who whom whose why will with within without would wouldn
yet you your yours yourself yourselves
"""
_CHINESE_STOP_WORDS = """
的 地 得 了 着 过 是 在 和 与 及 或 而 且 但 也 都 就 还 又 再 才 很 更 最 太 不 没 有 无 为 以
于 从 到 向 对 把 被 给 让 由 将 会 能 要 可 该 其 之 这 那 哪 此 各 每 某 我 你 您 他 她 它 们
吗 呢 吧 啊 呀 哦 嘛 么 个 些 等 所 则 即 并 如 若 因 上 下 中 里 内 时 后 前 来 去 说 已 一 二
我们 你们 他们 她们 它们 自己 这个 那个 这些 那些 这样 那样 这里 那里 这种 一个 一些 一种 什么
怎么 怎样 如何 为什么 因为 所以 因此 但是 不过 然而 而且 并且 或者 以及 如果 虽然 即使 只是 只有
还是 还有 就是 不是 没有 已经 正在 可以 可能 应该 对于 关于 由于 为了 通过 其中 其他 之后 之前
之间 以后 以前 同时 然后 非常 比较 所有 进行 作为 不会 不能 时候
"""
STOP_WORDS = frozenset((_ENGLISH_STOP_WORDS + _CHINESE_STOP_WORDS).split())
