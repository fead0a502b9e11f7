// "/" goes to the search box.
document.addEventListener("keydown", (event) => {
  const search = document.querySelector("#search input");
  if (event.key === "/" && search && !event.target.closest("input, textarea, select")) {
    event.preventDefault();
    search.select();
  }
});

document.querySelector(".tabs [aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
