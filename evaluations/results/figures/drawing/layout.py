"""What every figure has: its title and warnings above the plot, and its notes below."""

from evaluations.results.figures.charts import Chart, Forest, HeatMap
from evaluations.results.figures.drawing.forest import draw_forest
from evaluations.results.figures.drawing.heat_map import draw_heat_map
from evaluations.results.figures.drawing.panels import draw_panels
from evaluations.results.figures.drawing.sheet import Sheet
from evaluations.results.figures.drawing.style import MARGIN, MUTED, SMALL, TEXT, TITLE, WARNING

NO_FONT = "□ stands for a character that no font on the server has. For Chinese, install Noto Sans CJK and restart."


def lay_out(chart: Chart) -> Sheet:
    sheet, warnings = Sheet(), " · ".join(chart.warnings)
    sheet.paragraph(chart.title, TITLE, bold=True, spare=sheet.width(warnings, TEXT, bold=True) + 12)
    if chart.subtitle:
        sheet.paragraph(chart.subtitle, TEXT, color=MUTED)
    sheet.y += 6
    if isinstance(chart.plot, Forest):
        draw_forest(sheet, chart.plot)
    elif isinstance(chart.plot, HeatMap):
        draw_heat_map(sheet, chart.plot)
    else:
        draw_panels(sheet, chart.plot)
    sheet.write(sheet.right, MARGIN + 6, warnings, TEXT, bold=True, color=WARNING, ha="right")
    sheet.y += 4
    for note in chart.plot.notes:
        sheet.paragraph(note, SMALL, color=MUTED)
    if sheet.lacking:
        sheet.paragraph(NO_FONT, SMALL, color=WARNING)
    return sheet
