"""Words that staff use in their reasons, and that a lab may also have as its whole name or code.

A name that is not here is withheld wherever it stands, which is the safe mistake.
"""

_PLACES_AND_KINDS = """
    academic alpha area bath bay beta border capital central centre center city clinic clinical coast college
    community county delta diagnostic diagnostics district east eastern federal field first gamma general
    global health hospital independent inner institute international island lab laboratory local lower main
    medical memorial mercy metro middle national new north northern old outer park prime private public
    regional royal rural second south southern state summit third union united university upper urban
    valley west western
"""
_OF_THE_TRADE = """
    agreement all and antibody appeal array artefact artifact assessment assessor assessors background
    block blocks breast cancer case cases clear clone consensus control controls core cores cytology damage
    edge error expert experts fading fibrosis fixation fold folded folds for histology loss lot marker
    necrosis negative normal not one panel part pathologist pathologists pathology portion positive
    precision quality read reader readers reading reads reference region report reports result results
    retrieval review reviewer reviewers reviews round sample score scores scoring section sections slide
    slides stain staining standard strong stroma test testing the tissue tumor tumour two weak zone
"""
ORDINARY_WORDS = frozenset((_PLACES_AND_KINDS + _OF_THE_TRADE).split())
