// What the crawler does within a rendered page. It is called with the name of a step.
(step) => {
  const more = new RegExp(
    "^\\W*?((load|show|view|see) (more|older)( \\w+)?|more (posts|results|articles|stories)" +
      "|(点击)?(加载|查看|显示)更多|mehr (laden|anzeigen)|もっと見る)\\W*$",
    "i",
  );
  const controls = 'button, [role=button], a:not([href]), a[href="#"], a[href^="javascript:"]';

  /** The inner ones first. */
  const shadowHosts = (root) =>
    [...root.querySelectorAll("*")].flatMap((node) => (node.shadowRoot ? [...shadowHosts(node.shadowRoot), node] : []));

  return {
    size: () => document.querySelectorAll("a[href], p").length,

    /** It presses no button of a form, and none but one that offers more of the same. */
    askForMore() {
      const offersMore = (node) => !node.form && !node.disabled && more.test(node.textContent.trim());
      [...document.querySelectorAll(controls)].findLast(offersMore)?.click();
      scrollTo(0, document.documentElement.scrollHeight);
    },

    /** Markup leaves out what is in a shadow root. */
    openShadowRoots() {
      for (const host of shadowHosts(document)) {
        const slots = [...host.shadowRoot.querySelectorAll("slot")].map((slot) => [slot, slot.assignedNodes()]);
        for (const [slot, given] of slots) if (given.length) slot.replaceWith(...given);
        host.replaceChildren(...host.shadowRoot.childNodes);
      }
    },
  }[step]();
}
