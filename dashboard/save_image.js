// Draws a chart again for white paper, whatever the page's theme and width, and saves it.
// Every chart of a page brings this script, so the listener is kept and added only once.
window.saveImage ??= (event) => {
  const button = event.target.closest("button[data-image]");
  const card = button?.closest("figure, [data-testid=stCard]");
  const plot = card?.querySelector(".js-plotly-plot");
  if (!plot) return;
  const template = LIGHT_TEMPLATE;
  const layout = {
    ...plot.layout,
    template,
    font: { ...template.layout.font, family: "Helvetica, Arial, sans-serif" },
    paper_bgcolor: "white",
    plot_bgcolor: "white",
  };
  Plotly.downloadImage(
    { data: plot.data, layout },
    {
      format: button.dataset.image,
      filename: button.dataset.stem,
      width: Math.max(plot.clientWidth, 900),
      height: plot.layout.height,
      scale: button.dataset.image === "png" ? 3 : 1,
    },
  );
};
document.addEventListener("click", window.saveImage);
