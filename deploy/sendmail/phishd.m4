dnl Add to sendmail.mc above the MAILER lines: after DKIM and DMARC verifiers, before signers.
dnl Then rebuild sendmail.cf and reload Sendmail.
dnl
dnl With no F= flag, mail passes unscored when phishd is down or slow. The filter applies to every
dnl port, so phishd sees outgoing mail too and can recognise replies.
INPUT_MAIL_FILTER(`phishd', `S=inet:8897@127.0.0.1, T=C:5s;S:10s;R:10s;E:30s')dnl
