// Each of these buttons holds the text that it copies.
for (const button of document.querySelectorAll("button[data-copy]")) {
  const status = button.parentElement.querySelector("[role=status]");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(button.dataset.copy);
      status.textContent = button.dataset.done;
    } catch {
      status.textContent = "The browser did not allow copying. Open this page in a tab of its own.";
    }
  });
  button.addEventListener("blur", () => {
    status.textContent = "";
  });
}
