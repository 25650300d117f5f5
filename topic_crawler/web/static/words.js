// The site's own words, in the browser's language. Reasons and signals are in English unless listed.
const first = navigator.languages.find((tag) => /^(zh|en)\b/i.test(tag)) ?? "en";
export const language = /^zh/i.test(first) ? "zh" : "en";

const chinese = {
  "Search": "搜索", "Crawl": "抓取", "Review": "审核", "Site": "网站", "Dewey class": "杜威分类",
  "Language": "语言", "Previous": "上一页", "Next": "下一页", "Page {} of {}": "第 {} 页，共 {} 页",
  'Words, "a phrase", -excluded, site:example.org': '关键词、"短语"、-排除词、site:example.org',
  "Results: {}": "共 {} 条结果", "No page has all the words; these have some.": "没有页面包含全部关键词，以下页面包含其中一部分。",
  "No page matches": "没有匹配的页面", "Try fewer words, or remove a filter.": "请减少关键词，或去掉筛选条件。",
  "Nothing has been kept yet": "还没有收录页面", "On-topic pages appear here as they are crawled.": "抓取到的相关页面会显示在这里。",
  "Stored text": "已存正文", "Duplicates": "重复页面", "Duplicates: {}": "{} 个重复页面", "Relevance": "相关度",
  "Why it was fetched": "抓取原因", "It is a seed.": "这是种子页面。", "Linked from": "链接来自", "Anchors": "锚文本",
  "Priority": "优先级", "Published": "发布日期", "Fetched": "抓取时间", "Depth": "深度", "State": "状态", "Details": "详情",
  "This URL has no stored page.": "这个网址没有已存页面。",
  "Running": "正在抓取", "Stopped": "已停止", "Pages": "页面", "On topic": "相关", "Off topic": "不相关",
  "Harvest rate": "收获率", "Waiting": "待抓取", "Pages a second": "每秒页数", "pages fetched": "已抓取页数",
  "Best waiting links": "最优待抓链接", "Hosts": "主机", "on topic / pages": "相关 / 页面", "Paused hosts": "暂停的主机",
  "Why URLs were dropped": "网址被丢弃的原因", "Top hubs": "最佳枢纽页", "Top authorities": "最佳权威页", "None": "暂无",
  "Is this page on topic?": "这个页面与主题相关吗？", "Skip": "跳过", "Undo": "撤销",
  "The classifier is least sure of this one. Each mark teaches it.": "这是分类器最没有把握的页面，每次标记都会让它更准确。",
  "Marked: {}. On topic now: {}.": "已标记 {} 个，当前相关页面 {} 个。",
  "Nothing is left to review": "没有需要审核的页面了", "New pages appear here as they are crawled.": "新抓取的页面会显示在这里。",
  "Something went wrong": "出错了", "Try again": "重试", "Loading…": "加载中…",
  "The server does not answer. Is topic-crawler serve still running?": "服务器没有响应。topic-crawler serve 还在运行吗？",
  "Only search is open here; the rest needs the server's token.": "这里只开放搜索，其他功能需要服务器的令牌。",
  "The crawl has not met that URL.": "这次抓取没有遇到过该网址。",
  "anchor": "锚文本", "context": "上下文", "meaning": "词义", "dewey": "杜威分类", "parents": "父页面",
  "siblings": "兄弟页面", "hits": "HITS", "site": "站点", "base": "基准",
  "queued": "排队中", "leased": "抓取中", "on topic": "相关", "off topic": "不相关", "duplicate": "重复",
  "noindex": "禁止收录", "no text": "没有正文", "gone": "已消失", "redirect": "重定向", "sitemap or feed": "站点地图或订阅源",
  "example": "样例", "not found": "不存在", "soft 404": "伪 404", "refused by server": "服务器拒绝", "server error": "服务器错误",
  "rate limited": "被限速", "network error": "网络错误", "timed out": "超时", "bad certificate": "证书无效", "captcha": "验证码",
  "robots.txt unreachable": "无法读取 robots.txt", "too many redirects": "重定向过多", "broken response": "响应损坏",
  "forbidden by robots.txt": "robots.txt 禁止", "out of scope": "超出范围", "too deep": "层级过深", "tunnel too long": "隧道过长",
  "host page limit": "达到主机页数上限", "host blocked": "主机已屏蔽", "private address": "内网地址", "trap": "爬虫陷阱",
  "document": "文档文件", "not a web page": "不是网页", "too large": "过大", "body too slow": "传输过慢", "too complex": "结构过于复杂",
  "needs JavaScript": "需要 JavaScript", "bad XML": "XML 有误", "unusable link": "无效链接",
};

export function t(english, ...values) {
  const text = (language === "zh" && chinese[english]) || english;
  return text.replace(/\{\}/g, () => values.shift().toLocaleString(language));
}

export function languageName(code) {
  return new Intl.DisplayNames([language], { type: "language" }).of(code);
}
