// Building blocks of the page. Text always goes in as text nodes, never as markup.

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Writing the same text again would make a screen reader repeat it.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function say(section, text, tone = "") {
  const message = section.querySelector(".message");
  message.className = `message ${tone}`.trim();
  setText(message, text);
}

export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function confirmed(title, text, action) {
  const dialog = document.querySelector("dialog");
  dialog.querySelector("h2").textContent = title;
  dialog.querySelector("p").textContent = text;
  dialog.querySelector(".danger").textContent = action;
  dialog.showModal();
  // Not `close`: that event comes late, and could answer the next question with this one's "no".
  return new Promise((resolve) => {
    dialog.onsubmit = ({ submitter }) => resolve(submitter.value === "yes");
    dialog.oncancel = () => resolve(false);
  });
}
