<?xml version="1.0"?>
<!-- Turns the output of catalog.awk into a page: grouped by subject, sorted, with totals and cross references. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:shop="urn:example:shop"
                xmlns:str="http://exslt.org/strings" exclude-result-prefixes="shop str">
  <xsl:output method="html" encoding="UTF-8" indent="yes"/>
  <xsl:key name="subject" match="book" use="@subject"/>
  <xsl:key name="id" match="book" use="@id"/>

  <xsl:template match="/catalog">
    <html><body>
      <xsl:for-each select="book[count(. | key('subject', @subject)[1]) = 1]">
        <xsl:sort select="@subject"/>
        <xsl:variable name="books" select="key('subject', @subject)"/>
        <h2><xsl:value-of select="concat(@subject, ': ', format-number(sum($books/price), '#,##0.00'))"/></h2>
        <xsl:apply-templates select="$books">
          <xsl:sort select="price" data-type="number" order="descending"/>
          <xsl:sort select="@id"/>
        </xsl:apply-templates>
      </xsl:for-each>
    </body></html>
  </xsl:template>

  <xsl:template match="book">
    <div id="{@id}">
      <xsl:if test="@shop:stock &lt; 5"><xsl:attribute name="class">scarce</xsl:attribute></xsl:if>
      <xsl:number value="position()" format="i. "/>
      <xsl:for-each select="str:tokenize(title)"><b><xsl:value-of select="translate(., 'aeo', 'AEO')"/></b></xsl:for-each>
      <xsl:call-template name="stars"><xsl:with-param name="left" select="floor(price div 12)"/></xsl:call-template>
      <xsl:apply-templates select="author | blurb | note"/>
    </div>
  </xsl:template>

  <xsl:template name="stars">
    <xsl:param name="left"/>
    <xsl:choose>
      <xsl:when test="$left &gt; 0">
        <xsl:text>*</xsl:text>
        <xsl:call-template name="stars"><xsl:with-param name="left" select="$left - 1"/></xsl:call-template>
      </xsl:when>
      <xsl:otherwise><br/></xsl:otherwise>
    </xsl:choose>
  </xsl:template>

  <xsl:template match="author[1]"><cite><xsl:value-of select="substring-after(., ' ')"/></cite></xsl:template>
  <xsl:template match="author">, <xsl:value-of select="normalize-space()"/></xsl:template>
  <xsl:template match="blurb"><p><xsl:apply-templates/></p></xsl:template>
  <xsl:template match="em | note"><xsl:copy-of select="."/></xsl:template>
  <xsl:template match="ref"><a href="#{@to}"><xsl:value-of select="key('id', @to)/title"/></a></xsl:template>
</xsl:stylesheet>
