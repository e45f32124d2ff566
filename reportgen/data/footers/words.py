"""Lists the words that mark a total or a note. Each pattern is for lower-case text, in Python and in Arrow."""

# ruff: noqa: RUF001

_TOTALS = (
    "(?:sub|sous|grand)?[- ]?total(?:s|e|es|i|t|en)?|totaux|totaal|subtotaal|eindtotaal|sum|summa|summe|somme|somma|"
    "soma|suma|gesamt|insgesamt|(?:gesamt|zwischen|end|teil)?(?:summe|ergebnis)|i alt|yhteensä|razem|ogółem|celkem|"
    "spolu|összesen|toplam|ukupno|jumlah|overall|итого|всего|итог|разом|всього|σύνολο|المجموع|الإجمالي"
)
_STATISTICS = (
    "average|avg|mean|median|min|max|minimum|maximum|count|std|stdev|std dev|sd|mittelwert|durchschnitt|anzahl|"
    "moyenne|promedio|media|média|gemiddelde|średnia|среднее|平均|平均值|평균"
)
_NOTES = (
    "sources?|notes?|nb|footnote|quelle|hinweis|anmerkung|fuente|fonte|notas?|bron|källa|kilde|źródło|источник|"
    "примечание|generated|exported|extracted|printed|created|prepared|produced|copyright|confidential|page|end|eof|"
    "trailer|rows?|records?|row count|record count|number of (?:rows|records)|report|as of|as at|data as"
)
_EDGE = r"[\s:.,()*=_-]"

# As in "Total", "Grand total:" and "North total".
TOTAL = rf"(?:^|{_EDGE})(?:{_TOTALS})(?:$|{_EDGE})|合计|合計|总计|總計|総計|小计|小計|汇总|集計|합계|소계|총계"
STATISTIC = rf"^(?:(?:grand|weighted) )?(?:{_STATISTICS})[.:]?$"
# As in "Source: ...", "* provisional", "(1000 rows affected)", "1000 rows selected." and a rule of dashes.
NOTE = rf"^(?:[#*†©(]|//|[-=_+]{{2}}|(?:{_NOTES})(?:$|[\s:.,])|[^0-9:：]{{2,40}}(?::\s|:$|：)|[0-9,.]+ (?:row|record))"
